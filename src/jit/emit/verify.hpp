#pragma once

#include "jit/emit/custom.hpp"
#include "jit/emit/kernel.hpp"

namespace dropjit::jit {

/// Throws an `Error` that shows the first part of the kernel that breaks a rule of kernel.hpp.
void verify(const Kernel& kernel);

/// Checks a custom kernel against the rules of custom.hpp. Only the compiler checks its skeleton.
void verify(const FramedKernel& framed);

}  // namespace dropjit::jit
