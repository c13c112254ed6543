#pragma once

#include <string>

#include "jit/emit/custom.hpp"

namespace dropjit::jit::cuda {

/// Prints a custom kernel, wrapped in the entry point from templates/cuda/custom.cu.
std::string print_custom(const FramedKernel& framed);

}  // namespace dropjit::jit::cuda
