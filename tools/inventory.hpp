#pragma once

// Finds and lists the entries in a cache folder. Nothing here can load or run a kernel.

#include <dropjit/cache.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "filters.hpp"
#include "quantities.hpp"

namespace dropjit::tools {

/// The time since the file's last use.
Seconds age_of(const CacheFile& file);

/// The first digits of the file's id, which are enough to identify it.
std::string short_id(const CacheFile& file);

/// The description of an entry, read from the metadata at the start of its file.
struct Listing {
  /// A value of the metadata. It is empty if the metadata could not be read.
  const std::string& field(const std::string& name) const;

  CacheFile file;
  EntryMetadata metadata{};
  std::chrono::microseconds compile_time{};
  std::chrono::sys_seconds created{};
  std::string problem{};  ///< Why there is no metadata, if there is none.
};

enum class SortKey : std::uint8_t { last_use, created, size, compile_time, program, target, id };

/// Which entries to list, and in what order. An empty filter matches all.
struct Query {
  std::string program;
  std::string target;
  DTypeFilter dtype;
  ShapeFilter shape;
  std::optional<Seconds> older_than;
  std::optional<Seconds> newer_than;
  std::optional<std::uint64_t> larger_than;
  SortKey sort = SortKey::last_use;
  bool reverse = false;
  std::optional<std::size_t> limit;
};

/// A snapshot of dropjit's files in a cache folder. It is empty if the folder does not exist yet.
class Inventory {
 public:
  explicit Inventory(const CacheFolder& folder);

  const std::string& directory() const { return directory_; }
  /// The files, with the least recently used first.
  const std::vector<CacheFile>& files() const { return files_; }

  std::vector<Listing> list(const Query& query) const;
  /// Reads and checks the entry whose id starts with `prefix`. Throws unless exactly one matches.
  std::pair<Listing, KernelImage> find(std::string_view prefix) const;

 private:
  std::string directory_;
  std::vector<CacheFile> files_;
};

}  // namespace dropjit::tools
