#pragma once

#include <string>

#include "jit/emit/kernel.hpp"

namespace dropjit::jit::cuda {

/// Prints a fused kernel as CUDA C++, by sorting its instructions into the slots of a skeleton.
std::string print_fused(const Kernel& kernel);

}  // namespace dropjit::jit::cuda
