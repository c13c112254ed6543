#pragma once

#include "jit/emit/custom.hpp"
#include "jit/emit/kernel.hpp"

namespace dropjit::jit {

/// Throws an `Error` that shows the first thing in the kernel to break a rule of kernel.hpp.
void verify(const Kernel& kernel);

/// The same for the rules of custom.hpp. The skeleton's text is left to the compiler.
void verify(const FramedKernel& framed);

}  // namespace dropjit::jit
