// The commands that print entries: list, show and diff.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "commands.hpp"
#include "disassemble.hpp"
#include "quantities.hpp"
#include "report.hpp"
#include "terminal.hpp"
#include "words.hpp"

namespace dropjit::tools {
namespace {

/// The fields of the metadata that tell kernels apart, in the order in which they are printed.
constexpr std::array part_names{"program",  "kernel", "shapes",   "strides",  "dtypes",
                                "batching", "target", "features", "compiler", "options"};

std::string path_of(const Inventory& cache, const CacheFile& file) {
  return fmt::format("{}/{}", cache.directory(), file.name());
}

Json json_of(const Listing& listing) {
  Json object{{"id", listing.file.id()},
              {"size", listing.file.size()},
              {"last_use", timestamp(listing.file.last_use())}};
  if (!listing.problem.empty()) {
    object["problem"] = listing.problem;
    return object;
  }
  for (const char* name : part_names) object[name] = listing.field(name);
  object["release"] = listing.field("release");
  object["created"] = timestamp(listing.created);
  object["compile_seconds"] = Seconds(listing.compile_time).count();
  return object;
}

/// Lists each dtype once. uint64, the dtype of keys, is left out unless it is the only one.
std::string main_dtypes(std::string_view dtypes) {
  std::vector<std::string_view> distinct;
  for (const std::string_view dtype : split(dtypes, ", ")) {
    if (std::ranges::find(distinct, dtype) == distinct.end()) distinct.push_back(dtype);
  }
  if (distinct.size() > 1) std::erase(distinct, "uint64");
  return fmt::to_string(fmt::join(distinct, ","));
}

std::string program_cell(const Listing& listing) {
  if (!listing.problem.empty()) return "(unreadable)";
  if (listing.field("kernel") == "1 of 1") return listing.field("program");
  return fmt::format("{} ({})", listing.field("program"), listing.field("kernel"));
}

/// A part in which two kernels differ.
struct Difference {
  std::string part;
  std::string before;
  std::string after;
};

/// The features in `list` that are not in `other`.
std::string features_lacking(std::string_view list, std::string_view other) {
  std::vector<std::string_view> own = split(list, ", ");
  std::vector<std::string_view> others = split(other, ", ");
  std::ranges::sort(own);
  std::ranges::sort(others);
  std::vector<std::string_view> rest;
  std::ranges::set_difference(own, others, std::back_inserter(rest));
  return fmt::to_string(fmt::join(rest, ","));
}

std::vector<Difference> differences(const Listing& a, const Listing& b) {
  std::vector<Difference> found;
  for (const std::string name : part_names) {
    const std::string& before = a.field(name);
    const std::string& after = b.field(name);
    if (before == after) continue;
    if (name == "features") {
      // A CPU has hundreds of features, so each side lists only those that the other lacks.
      found.push_back({name, features_lacking(before, after), features_lacking(after, before)});
    } else {
      found.push_back({name, before, after});
    }
  }
  return found;
}

/// The first line in which two texts differ, and its number.
std::pair<std::size_t, Difference> first_difference(std::string_view a, std::string_view b) {
  const std::string_view same(a.begin(), std::ranges::mismatch(a, b).in1);
  const std::size_t start = same.rfind('\n') + 1;
  const auto line = [&](std::string_view source) {
    return std::string(source.substr(start, source.find('\n', start) - start));
  };
  const std::size_t number = std::ranges::count(same, '\n') + 1;
  return {number, {"source", line(a), line(b)}};
}

}  // namespace

Answer list(const Inventory& cache, const Query& query, Format format) {
  const std::vector<Listing> listings = cache.list(query);
  if (format == Format::json) {
    Json array = Json::array();
    for (const Listing& listing : listings) array.push_back(json_of(listing));
    return {dump(array)};
  }
  if (listings.empty()) {
    const bool any = total(cache.files(), CacheFile::Kind::entry).count > 0;
    return {fmt::format("No {}entries in {}.\n{}", any ? "matching " : "",
                        escaped(cache.directory()), newer_note(cache))};
  }
  Table table("<<<<<>>>");
  table.add({"ID", "PROGRAM", "SHAPES", "DTYPE", "TARGET", "SIZE", "COMPILE", "LAST USE"});
  for (const Listing& listing : listings) {
    const CacheFile& file = listing.file;
    table.add({short_id(file), program_cell(listing), listing.field("shapes"),
               main_dtypes(listing.field("dtypes")), listing.field("target"),
               format_size(file.size()),
               listing.problem.empty() ? format_duration(listing.compile_time) : "", ago(file)});
  }
  return {table.render()};
}

Answer show(const Inventory& cache, std::string_view id, bool assembly, Format format) {
  const auto [listing, image] = cache.find(id);
  const CacheFile& file = listing.file;
  const std::string code = assembly ? disassemble(image.binary) : "";
  if (format == Format::json) {
    Json object = json_of(listing);
    object["path"] = path_of(cache, file);
    object["binary_size"] = image.binary.size();
    object["source"] = image.source;
    if (assembly) object["assembly"] = code;
    return {dump(object)};
  }
  Table table("<<");
  table.add({"id", file.id()});
  for (const char* name : part_names) {
    if (!listing.field(name).empty()) table.add({name, listing.field(name)});
  }
  table.add(
      {"compiled", fmt::format("{} in {}, by dropjit {}", timestamp(listing.created),
                               format_duration(listing.compile_time), listing.field("release"))});
  table.add({"last use", fmt::format("{} ({})", timestamp(file.last_use()), ago(file))});
  table.add({"size", fmt::format("{}, of which {} is the binary", format_size(file.size()),
                                 format_size(image.binary.size()))});
  table.add({"file", path_of(cache, file)});
  return {fmt::format("{}\n{}{}{}", table.render(), escaped_lines(image.source),
                      assembly ? "\n" : "", assembly ? escaped_lines(code) : "")};
}

Answer diff(const Inventory& cache, std::string_view first, std::string_view second,
            Format format) {
  const auto [a, image_a] = cache.find(first);
  const auto [b, image_b] = cache.find(second);
  Json parts = Json::array();
  Table table("<<");
  const auto add = [&](const Difference& difference, std::string label) {
    parts.push_back({{"part", difference.part}, {"a", difference.before}, {"b", difference.after}});
    table.add({std::move(label), fmt::format("- {}", difference.before)});
    table.add({"", fmt::format("+ {}", difference.after)});
  };
  for (const auto& difference : differences(a, b)) add(difference, difference.part);
  if (image_a.source != image_b.source) {
    const auto [line, difference] = first_difference(image_a.source, image_b.source);
    add(difference, fmt::format("source, from line {}", line));
    parts.back()["line"] = line;
  }
  if (format == Format::json) {
    return {dump({{"a", a.file.id()}, {"b", b.file.id()}, {"differences", parts}})};
  }
  return {parts.empty() ? "They are the same entry.\n" : table.render()};
}

}  // namespace dropjit::tools
