#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace dropjit::jit {

/// Everything that a launcher needs to know about how a kernel's work is divided.
struct Geometry {
  std::int64_t tiles = 1;  ///< The pieces of work, which may run in any order. At least 1.
  /// The total work of all tiles, in units of one element of dropout. It decides how many CPU
  /// threads are used.
  std::int64_t work = 1;
  /// The size of a tile's scratch memory, which is private to its CPU thread, or is its CUDA
  /// block's shared memory. A multiple of 64.
  std::size_t scratch_bytes = 0;
  /// The x, y and z extents of a CUDA block. The block takes one tile for each index along z.
  std::array<unsigned, 3> threads{1, 1, 1};
};

}  // namespace dropjit::jit
