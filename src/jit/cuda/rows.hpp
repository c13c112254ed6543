#pragma once

// Prints a kernel that reduces its columns. Up to 1,024 of them go to a warp or a part of one, and
// wider rows to a block of warps. A thread holds its part of the row in registers if that fits.

#include "jit/cuda/spelling.hpp"
#include "jit/emit/template.hpp"

namespace dropjit::jit::cuda {

/// The skeleton templates/cuda/rows.cu, given the slots that all skeletons share.
std::string print_rows(const Kernel& kernel, Spelling& names, Slots slots);

}  // namespace dropjit::jit::cuda
