#pragma once

// Finding entries in a folder. Nothing here can load or run one.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "filters.hpp"
#include "jit/cache/folder.hpp"

namespace dropjit::tools {

/// An entry, as far as the start of its file tells.
struct Listing {
  jit::CacheFile file;
  jit::Metadata metadata{};
  std::string problem{};  ///< Why there is no metadata, if there is none.
};

enum class SortKey : std::uint8_t { last_use, created, size, compile_time, program, target, id };

/// Which entries to list, and in what order. An empty filter matches all.
struct Query {
  std::string program;
  std::string target;
  DTypeFilter dtype;
  ShapeFilter shape;
  std::optional<jit::Seconds> older_than;
  std::optional<jit::Seconds> newer_than;
  std::optional<std::uint64_t> larger_than;
  SortKey sort = SortKey::last_use;
  bool reverse = false;
  std::optional<std::size_t> limit;
};

/// dropjit's files in a folder at one moment. A folder that is not there yet has none.
class Inventory {
 public:
  explicit Inventory(std::string directory);

  const std::string& directory() const { return directory_; }
  /// There is one whenever there are files.
  const jit::Folder& folder() const { return *folder_; }
  /// The least recently used first.
  const std::vector<jit::CacheFile>& files() const { return files_; }
  std::vector<jit::CacheFile> files(jit::CacheFile::Kind kind) const;

  std::vector<Listing> list(const Query& query) const;
  /// The one entry whose id starts with `prefix`, read and checked. Throws if there is not just
  /// one.
  std::pair<jit::CacheFile, jit::Entry> find(std::string_view prefix) const;

 private:
  std::string directory_;
  std::optional<jit::Folder> folder_;
  std::vector<jit::CacheFile> files_;
};

}  // namespace dropjit::tools
