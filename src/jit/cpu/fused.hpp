#pragma once

#include "jit/cpu/processor.hpp"
#include "jit/emit/printer.hpp"

namespace dropjit::jit::cpu {

/// Prints a fused kernel as LLVM IR with explicit vectors, starting from templates/llvm/kernel.ll.
Printed print_fused(const Kernel& kernel, const Processor& processor);

}  // namespace dropjit::jit::cpu
