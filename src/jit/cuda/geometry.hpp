#pragma once

// How threads are laid over a kernel's iteration space. The skeletons in templates/cuda read the
// block's shape at run time, so it is no part of a kernel's text.

#include "jit/plan/plan.hpp"

namespace dropjit::jit::cuda {

/// The most threads in a block.
inline constexpr unsigned max_threads = 256;

/// A thread is a lane, and takes runs of eight terms.
inline constexpr VirtualLanes virtual_lanes{.count = 32, .run = 8};

struct Geometry {
  unsigned blocks = 1;
  unsigned across = 1;  ///< Threads along a tile's columns: a block's x.
  unsigned down = 1;    ///< Threads along its rows: y.
  unsigned teams = 1;   ///< Tiles in a block: z.
};

/// What `Printer::tile` answers.
Tile choose_tile(const Space& space);

/// The grid and block of a step whose tile came from `choose_tile`.
Geometry choose_geometry(std::string_view program, const Step& step);

}  // namespace dropjit::jit::cuda
