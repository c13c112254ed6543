#include "jit/cache/misses.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "jit/text/format.hpp"
#include "jit/text/words.hpp"

namespace dropjit::jit {
namespace {

std::vector<std::string_view> split_features(std::string_view list) {
  std::vector<std::string_view> features = split(list, ", ");
  std::ranges::sort(features);
  return features;
}

std::string features_lacking(std::string_view list, std::string_view other) {
  std::vector<std::string_view> rest;
  std::ranges::set_difference(split_features(list), split_features(other),
                              std::back_inserter(rest));
  return join(rest, ",");
}

/// A labelled part in which two kernels differ.
struct Difference {
  std::string_view part;
  std::string before;
  std::string after;
};

/// A CPU has hundreds of features, so each side lists only those that the other lacks.
std::vector<Difference> differences(const Metadata& before, const Metadata& after) {
  const auto left = labelled_parts(before);
  const auto right = labelled_parts(after);
  std::vector<Difference> found;
  for (std::size_t i = 0; i < left.size(); ++i) {
    const std::string& old_value = *left[i].value;
    const std::string& new_value = *right[i].value;
    if (old_value == new_value) continue;
    if (left[i].name == "features") {
      found.push_back({left[i].name, features_lacking(old_value, new_value),
                       features_lacking(new_value, old_value)});
    } else {
      found.push_back({left[i].name, old_value, new_value});
    }
  }
  return found;
}

/// How much two kernels of one program differ. A miss is explained by the nearest kernel.
int distance(const Metadata& first, const Metadata& second) {
  const auto left = labelled_parts(first);
  const auto right = labelled_parts(second);
  int total = 0;
  for (std::size_t i = 0; i < left.size(); ++i) {
    // A kernel for another step of the same call has the same shapes, but does not explain the
    // miss. So a different step counts for more than all other differences.
    if (*left[i].value != *right[i].value) total += left[i].name == "kernel" ? 100 : 1;
  }
  return total;
}

std::string describe(const Difference& difference) {
  const auto brief = [&](const std::string& value) {
    constexpr std::size_t longest = 60;
    if (value.empty()) return std::string("none");
    if (difference.part != "features" || value.size() <= longest) return value;
    return value.substr(0, value.rfind(',', longest)) + ",...";
  };
  return text("{} ({} -> {})", difference.part, brief(difference.before), brief(difference.after));
}

}  // namespace

KnownKernels recent_kernels(const Folder& folder, std::size_t count) {
  const std::vector<StoredFile> files = folder.files();
  KnownKernels kernels;
  for (const StoredFile& file : std::span(files).last(std::min(count, files.size()))) {
    if (file.kind != CacheFile::Kind::entry) continue;
    try {
      if (auto metadata = folder.read_metadata(file.id())) {
        kernels.push_back(std::make_shared<KnownKernel>(KnownKernel{file.id(), *metadata}));
      }
    } catch (const Error&) {
      continue;  // An unreadable entry is reported when its own kernel is looked up.
    }
  }
  return kernels;
}

std::string reason_for_miss(const KnownKernel& kernel, const KnownKernels& known) {
  const KnownKernel* nearest = nullptr;
  int least = 0;
  for (const auto& other : known) {
    if (other->id == kernel.id) return "it was cached before, but has been evicted or removed";
    if (other->metadata.description.program != kernel.metadata.description.program) continue;
    const int candidate = distance(other->metadata, kernel.metadata);
    if (nearest == nullptr || candidate <= least) {
      nearest = other.get();
      least = candidate;
    }
  }
  if (nearest == nullptr) return "the first kernel of this program";

  std::vector<std::string> parts;
  for (const Difference& difference : differences(nearest->metadata, kernel.metadata)) {
    parts.push_back(describe(difference));
    // The remaining parts are the rest of the toolchain. Their differences follow from the
    // target's, so they are not listed.
    if (difference.part == "target") break;
  }
  // The release is no part of the key, but it is the likely cause when nothing else differs.
  if (parts.empty() && nearest->metadata.release != kernel.metadata.release) {
    parts.push_back(describe({"release", nearest->metadata.release, kernel.metadata.release}));
  }
  if (parts.empty()) parts.emplace_back("its source text alone (other operations or alignment)");
  return text("differs from {} in {}", short_id(nearest->id), join(parts));
}

}  // namespace dropjit::jit
