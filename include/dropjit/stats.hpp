#pragma once

#include <cstdint>
#include <string>

namespace dropjit {

/// What a runtime has done so far.
struct Stats {
  std::uint64_t traces = 0;       ///< Functions traced and planned for new arguments.
  std::uint64_t launches = 0;     ///< Kernels run.
  std::uint64_t compiles = 0;     ///< Kernels compiled.
  std::uint64_t memory_hits = 0;  ///< Kernels that were needed and already loaded.
  std::uint64_t disk_hits = 0;    ///< Kernels read from the disk cache.

  std::uint64_t loaded_kernels = 0;   ///< Kernels in the memory cache now.
  std::uint64_t evictions = 0;        ///< Kernels dropped from memory to make room for others.
  std::uint64_t disk_writes = 0;      ///< Entries stored in the disk cache.
  std::uint64_t disk_evictions = 0;   ///< Entries removed to keep the disk cache within its limit.
  std::uint64_t damaged_entries = 0;  ///< Entries that could not be used, and were rebuilt.
  std::uint64_t disk_errors = 0;  ///< Kernels for which reading or writing the disk cache failed.
  std::string last_disk_error{};  ///< Why it last failed. Empty if it never has.
};

}  // namespace dropjit
