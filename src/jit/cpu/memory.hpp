#pragma once

// Prints the loads and stores of a kernel's buffers: templates/llvm/memory.ll.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

/// The part of memory.ll that best stores some lanes of a vector on this processor.
const char* masked_store(const Scope& scope);

/// Defines `result` as launch word `word`.
void print_launch_word(const Scope& launch, const std::string& result, const std::string& type,
                       std::size_t word);

/// Defines `result` as the elements of `buffer` at `offset`.
void print_load(Scope& scope, const std::string& result, const Buffer& buffer, Ref offset);
/// Prints a `load_bits` instruction.
void print_load_bits(const Scope& vector, Ref ref);

/// Writes `value` where `store` writes. `name` is for the temporaries.
void print_store(Scope& scope, const std::string& name, const Store& store,
                 const std::string& value);

}  // namespace dropjit::jit::cpu
