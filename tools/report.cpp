#include "report.hpp"

#include <fmt/core.h>

#include "quantities.hpp"

namespace dropjit::tools {

std::string dump(const Json& document) {
  return document.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

std::string ago(const CacheFile& file) {
  return age_of(file) < Seconds(10) ? "just now" : format_duration(age_of(file)) + " ago";
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string entries(std::size_t count) { return counted(count, "entry", "entries"); }

Total total(const std::vector<CacheFile>& files, CacheFile::Kind kind) {
  Total sum;
  for (const CacheFile& file : files) {
    if (file.kind() == kind) sum.add(file);
  }
  return sum;
}

std::string newer_note(const Inventory& cache) {
  const std::size_t count = total(cache.files(), CacheFile::Kind::newer_entry).count;
  return count == 0 ? "" : fmt::format("Left alone: {} of a newer dropjit.\n", entries(count));
}

}  // namespace dropjit::tools
