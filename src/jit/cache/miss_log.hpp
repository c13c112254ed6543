#pragma once

#include <dropjit/runtime.hpp>

#include <atomic>
#include <string>

#include "jit/cache/disk_cache.hpp"
#include "jit/cache/lookup.hpp"
#include "jit/cache/misses.hpp"

namespace dropjit::jit {

/// Counts the kernels that were not found in memory, and logs why each compile was needed.
/// Thread-safe.
class MissLog {
 public:
  /// With an empty `sink`, it only counts.
  explicit MissLog(LogSink sink) : sink_(std::move(sink)) {}

  /// Reads what earlier processes compiled, so that a miss can be compared with their kernels too.
  /// It does nothing once it has succeeded, or if there is no sink.
  void learn_from(const DiskCache& disk);

  void count_disk_hit();
  /// Counts and logs the lookup's compile, if it had one. Call it only when no other thread waits
  /// for this one, because the sink may take a lock, such as Python's, that a waiting thread holds.
  void report(const KernelLookup& lookup);

  /// `compiles`, `disk_hits`, `damaged_entries` and the disk's errors. The rest are 0.
  Stats stats() const;

 private:
  std::string line_for(const KernelLookup& lookup);
  /// Adds `kernel` to the known ones, and returns those that were known before it.
  KnownKernels remember(std::shared_ptr<const KnownKernel> kernel);

  const LogSink sink_;
  std::atomic<bool> learned_from_disk_{false};

  // Guarded by `lock_cache`.
  Stats counters_;
  KnownKernels known_;  ///< Stays empty if there is no sink.
};

}  // namespace dropjit::jit
