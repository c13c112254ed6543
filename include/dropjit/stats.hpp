#pragma once

/// @file
/// A runtime's counters.

#include <cstdint>
#include <string>

namespace dropjit {

/// Counters of a runtime's work since it was made. `Runtime::stats` returns them.
struct Stats {
  std::uint64_t traces = 0;       ///< Times that a function was traced for new arguments.
  std::uint64_t launches = 0;     ///< Kernels run.
  std::uint64_t compiles = 0;     ///< Kernels compiled.
  std::uint64_t memory_hits = 0;  ///< Kernels that were needed and found already loaded.
  std::uint64_t disk_hits = 0;    ///< Kernels read from the disk cache.

  std::uint64_t loaded_kernels = 0;   ///< Kernels in the memory cache now.
  std::uint64_t evictions = 0;        ///< Kernels dropped from memory to make room for others.
  std::uint64_t disk_writes = 0;      ///< Entries stored in the disk cache.
  std::uint64_t disk_evictions = 0;   ///< Entries removed to keep the disk cache within its limit.
  std::uint64_t damaged_entries = 0;  ///< Entries that could not be used, and were rebuilt.
  std::uint64_t disk_errors = 0;  ///< Kernels for which reading or writing the disk cache failed.
  std::string last_disk_error{};  ///< The latest such failure's message. Empty if there was none.
};

}  // namespace dropjit
