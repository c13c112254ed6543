#pragma once

// Prints the kernel IR's arithmetic as LLVM IR, at the vector width of a scope. Nothing here
// depends on rows or memory.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

/// Defines `scope.name(ref)`, for an instruction that depends on its operands alone.
void print_arithmetic(Scope& scope, Ref ref);

/// The slots that a template needs to combine vectors of `lanes` terms of a `reduce` or a `total`:
/// ${combine}, ${type}, ${vector}, and the other slots of arithmetic.ll.
std::vector<Slot> combine_slots(const Instruction& reduction, int lanes);

/// Defines `result` as the sum or maximum of `a` and `b`. `slots` comes from `combine_slots`.
void print_combine(const Scope& scope, std::span<const Slot> slots, const std::string& result,
                   const std::string& a, const std::string& b);

}  // namespace dropjit::jit::cpu
