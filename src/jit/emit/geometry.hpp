#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace dropjit::jit {

/// All that a launcher needs to know of a kernel's shape.
struct Geometry {
  std::int64_t tiles = 1;  ///< The pieces of work, which may run in any order. At least 1.
  /// How much work they are together, in elements of a dropout. It sets the number of CPU threads.
  std::int64_t work = 1;
  /// Memory that a tile may use as it likes: its CPU thread's own, or its CUDA block's shared
  /// memory. A multiple of 64.
  std::size_t scratch_bytes = 0;
  /// The x, y and z of a CUDA block, which takes one tile for each z.
  std::array<unsigned, 3> threads{1, 1, 1};
};

}  // namespace dropjit::jit
