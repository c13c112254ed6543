#pragma once

// How threads are laid over a kernel's iteration space. The skeletons in templates/cuda read the
// block's shape at run time, so it is no part of a kernel's text.

#include "jit/emit/printer.hpp"

namespace dropjit::jit::cuda {

/// The most threads in a block of a fused kernel.
inline constexpr unsigned max_threads = 256;

/// A thread is an accumulator, and takes runs of eight terms.
inline constexpr Accumulators accumulators{.count = 32, .run = 8};

/// What `Printer::tile` answers.
Tile choose_tile(const Space& space);

/// The threads along a tile's columns, those along its rows, and the tiles in a block.
std::array<unsigned, 3> choose_threads(const Tiling& tiling);

}  // namespace dropjit::jit::cuda
