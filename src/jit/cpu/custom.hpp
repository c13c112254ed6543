#pragma once

#include <string>

#include "jit/cpu/processor.hpp"
#include "jit/emit/custom.hpp"

namespace dropjit::jit::cpu {

/// Prints a custom kernel, wrapped in the entry point from templates/llvm/custom.ll.
std::string print_custom(const FramedKernel& framed, const Processor& processor);

}  // namespace dropjit::jit::cpu
