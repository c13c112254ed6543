#pragma once

// Adds the parts of a kernel that determine its text to a fingerprint. The caller adds the kernel's
// opening comment, and a fused kernel's stores.

#include "jit/emit/custom.hpp"
#include "jit/graph/fingerprint.hpp"

namespace dropjit::jit {

void add_kernel(Hasher& hasher, const Kernel& kernel);
void add_kernel(Hasher& hasher, const FramedKernel& framed);

}  // namespace dropjit::jit
