#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "jit/cache/folder.hpp"
#include "jit/process/environment.hpp"

namespace dropjit::jit {

/// The indices of the files to remove: the least recently used entries, until the rest are within
/// `limits`, and unfinished files so old that no process can still be writing them. `files` is in
/// the order that `Folder::files` gives.
std::vector<std::size_t> surplus(std::span<const StoredFile> files, const CacheLimits& limits);

/// The cache's path. Throws an `Error` that says what to set if there is none.
const std::string& require_directory(const DiskSettings& settings);

/// Finds and stores entries in the cache's folder, and keeps the folder within its size limit. The
/// folder is opened afresh each time, so it may be deleted or repaired while a process runs.
/// Thread-safe, with no lock. Failures are thrown as `Error`.
class DiskCache {
 public:
  explicit DiskCache(DiskSettings settings);

  /// Nothing if the folder has not been made yet.
  std::optional<Folder> open() const;
  /// The binary of entry `id`, if there is one. Throws `DamagedEntry`.
  std::optional<std::string> find(std::string_view id, std::string_view source) const;
  void store(std::string_view id, const Entry& entry);
  /// Why `store` would fail now, or an empty string. It writes nothing to find out.
  std::string problem() const;

  std::uint64_t writes() const { return writes_; }
  std::uint64_t evictions() const { return evictions_; }

 private:
  Trust trust() const { return settings_.shared ? Trust::anyone : Trust::own; }
  void make_room(const Folder& folder, std::uint64_t size);

  DiskSettings settings_;
  /// The folder's size is measured once for each `slack_` bytes stored, and eviction then leaves
  /// that much room free. So on average a store examines about 16 files, however many there are.
  std::uint64_t slack_;
  std::atomic<std::uint64_t> bytes_stored_;
  std::atomic<std::uint64_t> writes_{0};
  std::atomic<std::uint64_t> evictions_{0};
};

}  // namespace dropjit::jit
