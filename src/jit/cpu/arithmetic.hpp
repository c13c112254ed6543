#pragma once

// Spells the kernel IR's arithmetic at the width of a scope. Nothing here knows of rows or memory.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

/// Defines `scope.name(ref)`, for an instruction that depends on its operands alone.
void print_arithmetic(Scope& scope, Ref ref);

/// Combines two values of one type and width, by `Op::add` or `Op::maximum`.
struct Combiner {
  Op op;
  Scalar type;
  int lanes;

  void print(const Scope& scope, const std::string& result, const std::string& a,
             const std::string& b) const;
};

/// How a `reduce` or `total` instruction combines vectors of `lanes` terms.
Combiner combiner_of(const Instruction& reduction, int lanes);

}  // namespace dropjit::jit::cpu
