#pragma once

// Prints the rows that one pass holds on the stack for a later one.

#include "jit/cpu/memory.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cpu {

/// The kernel's passes. They hold what they can spare each other, if the stack has room for it.
std::vector<Pass> passes_within_stack(const Kernel& kernel);

void allocate_held(Block& block, const Kernel& kernel, Ref ref);
/// Keeps `ref` from a vector block, or defines it there from what was kept.
void hold(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor);
void recall(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor);

}  // namespace dropjit::jit::cpu
