#pragma once

// Spells the kernel IR's arithmetic at the width of a scope. Nothing here knows of rows or memory.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

/// Defines `scope.name(ref)`, for an instruction that depends on its operands alone.
void print_arithmetic(Scope& scope, Ref ref);

/// What a template needs to combine vectors of `lanes` terms of a `reduce` or a `total`: the slots
/// ${combine}, ${type} and ${vector}, and those that arithmetic.ll uses.
std::vector<Slot> combine_slots(const Instruction& reduction, int lanes);

/// Defines `result` as `a` combined with `b`, by the slots that `combine_slots` gave.
void print_combine(const Scope& scope, std::span<const Slot> slots, const std::string& result,
                   const std::string& a, const std::string& b);

}  // namespace dropjit::jit::cpu
