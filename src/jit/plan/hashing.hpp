#pragma once

// Adds all that decides a kernel's text to a fingerprint.

#include "jit/emit/custom.hpp"
#include "jit/graph/fingerprint.hpp"

namespace dropjit::jit {

void add_kernel(Hasher& hasher, const Kernel& kernel);
void add_kernel(Hasher& hasher, const FramedKernel& framed);

}  // namespace dropjit::jit
