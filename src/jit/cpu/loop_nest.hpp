#pragma once

// Decides the sizes of a kernel's loops. templates/llvm/README.md shows how they nest.

#include <vector>

#include "jit/cpu/processor.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cpu {

/// A group of a kernel that draws down its rows has a bit of a 32-bit word for each.
inline constexpr int rows_drawn_down = 32;

inline constexpr int cache_line = 64;  ///< In bytes.

/// How far ahead a stream of memory is prefetched.
inline constexpr std::int64_t bytes_ahead = 2048;

/// The rows of a transposed tensor that share a cache line, if its elements have 4 bytes.
inline constexpr int cache_line_rows = 16;

struct LoopNest {
  int lanes = 8;       ///< Of the processor's vectors.
  int group_rows = 8;  ///< The rows in a group, if the kernel turns out to need groups.
  int band_rows = 1;   ///< The rows that one pass takes before the next pass begins.
  std::vector<Pass> passes{};

  bool has_bands() const { return band_rows > 1; }
};

/// Whether a tile may have at least `rows` rows. A generic kernel's may have any number.
inline bool may_have_rows(const Kernel& kernel, std::int64_t rows) {
  return !kernel.tile || kernel.tile->rows >= rows;
}

LoopNest choose_loops(const Kernel& kernel, const Processor& processor);

/// How many vectors of `lanes` one step of `pass` should take. A processor looks only so far ahead,
/// so a long chain of instructions keeps it busy only if several such chains alternate.
int vectors_in_flight(const Kernel& kernel, const Pass& pass, int lanes);

}  // namespace dropjit::jit::cpu
