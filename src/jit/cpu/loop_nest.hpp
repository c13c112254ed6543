#pragma once

// Decides the sizes of a kernel's loops. templates/llvm/README.md shows how they nest.

#include <vector>

#include "jit/cpu/processor.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cpu {

/// The rows in a group if a mask runs down the rows. Each column's mask is then one 32-bit word,
/// with a bit for each row.
inline constexpr int rows_drawn_down = 32;

inline constexpr int cache_line = 64;  ///< In bytes.

/// How far ahead of the current access the kernel prefetches.
inline constexpr std::int64_t bytes_ahead = 2048;

/// The rows of a transposed tensor that share a cache line, if its elements have 4 bytes.
inline constexpr int cache_line_rows = 16;

struct LoopNest {
  int lanes = 8;       ///< The lanes in one of the processor's registers.
  int group_rows = 8;  ///< The rows in a group, if the kernel turns out to need groups.
  int band_rows = 1;   ///< The rows that one pass takes before the next pass begins.
  std::vector<Pass> passes{};

  bool has_bands() const { return band_rows > 1; }
};

/// Whether a tile may have at least `rows` rows. A generic kernel's tiles may have any number.
inline bool may_have_rows(const Kernel& kernel, std::int64_t rows) {
  return !kernel.tile || kernel.tile->rows >= rows;
}

LoopNest choose_loops(const Kernel& kernel, const Processor& processor);

/// How many vectors of `lanes` one iteration of `pass` should take. A processor's out-of-order
/// window is limited, so a long dependency chain keeps it busy only if several chains are
/// interleaved.
int vectors_in_flight(const Kernel& kernel, const Pass& pass, int lanes);

}  // namespace dropjit::jit::cpu
