#pragma once

// Prints a kernel that reduces its columns. A row of up to 1,024 columns goes to a warp or part of
// a warp, and a wider row to several warps. A thread keeps its part of the row in registers if it
// fits.

#include "jit/cuda/draft.hpp"

namespace dropjit::jit::cuda {

/// Fills templates/cuda/rows.cu.
std::string print_rows(Draft draft);

}  // namespace dropjit::jit::cuda
