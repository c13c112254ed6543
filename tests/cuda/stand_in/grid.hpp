#pragma once

#include <cstdint>
#include <string>

#include "thread.hpp"

namespace stand_in {

struct Outcome {
  std::string fault;               ///< What the kernel did that a GPU does not allow, if anything.
  bool misaligned = false;         ///< Whether that was an access.
  std::uint64_t vector_bytes = 0;  ///< How much it moved in 16-byte accesses.
};

/// Runs every thread of every block. If `cooperative`, each has a stack of its own, and can wait
/// for others at a barrier or a shuffle. Only one grid may run at a time.
Outcome run_grid(const Entry& entry, Extent grid, Extent block, unsigned shared_bytes,
                 void* const* arguments, bool cooperative);

}  // namespace stand_in
