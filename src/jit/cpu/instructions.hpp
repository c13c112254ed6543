#pragma once

// Sends each instruction of the kernel IR to the code that prints it.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

/// Prints an instruction, unless it is a literal or something that a loop defines. Draws, totals
/// and transposed loads need more than a scope, so `PassLoops` prints those.
void print_instruction(Scope& scope, Ref ref);

/// Prints the instructions of row rate that `roots` depend on. The scope's `row()` must be defined.
void print_row_values(Scope& row, const std::vector<Ref>& roots);

}  // namespace dropjit::jit::cpu
