#pragma once

#include <cstdint>
#include <string>

#include "thread.hpp"

namespace stand_in {

struct Outcome {
  std::string fault;               ///< What the kernel did that a GPU does not allow, if anything.
  bool misaligned = false;         ///< Whether the fault was a misaligned access.
  std::uint64_t vector_bytes = 0;  ///< How many bytes the kernel moved in 16-byte accesses.
};

/// Runs every thread of every block. If `cooperative`, each thread has its own stack, so it can
/// wait for others at a barrier or a shuffle. Only one grid may run at a time.
Outcome run_grid(const Entry& entry, Extent grid, Extent block, unsigned shared_bytes,
                 void* const* arguments, bool cooperative);

}  // namespace stand_in
