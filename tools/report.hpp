#pragma once

// The pieces of output that several commands print.

#include <dropjit/cache.hpp>

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "inventory.hpp"

namespace dropjit::tools {

using Json = nlohmann::ordered_json;

/// Serialises `document` as pure ASCII, so that it is safe both on a terminal and in a parser,
/// whatever bytes its strings hold.
std::string dump(const Json& document);

/// When the file was last used, such as "3 d ago".
std::string ago(const CacheFile& file);

/// `count`, followed by `one` or `many`.
std::string counted(std::size_t count, std::string_view one, std::string_view many);
/// Such as "1 entry" or "2 entries".
std::string entries(std::size_t count);

/// A number of files and their size.
struct Total {
  std::size_t count = 0;
  std::uint64_t size = 0;

  void add(const CacheFile& file) {
    ++count;
    size += file.size();
  }
  Json json() const { return {{"count", count}, {"size", size}}; }
};

Total total(const std::vector<CacheFile>& files, CacheFile::Kind kind);

/// A line that says how many entries of a newer format were left alone. Empty if there are none.
std::string newer_note(const Inventory& cache);

}  // namespace dropjit::tools
