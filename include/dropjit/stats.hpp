#pragma once

#include <cstdint>

namespace dropjit {

/// What a runtime has done so far.
struct Stats {
  std::uint64_t traces = 0;       ///< Functions traced and planned for new arguments.
  std::uint64_t launches = 0;     ///< Kernels run.
  std::uint64_t compiles = 0;     ///< Kernels compiled.
  std::uint64_t memory_hits = 0;  ///< Kernels that were needed and already loaded.
  std::uint64_t disk_hits = 0;    ///< Kernels read from the disk cache.
};

}  // namespace dropjit
