#pragma once

// Prints the loads and stores of a kernel's buffers: templates/llvm/memory.ll.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

/// The name of the part of memory.ll that does a masked store fastest on this processor.
const char* masked_store(const Scope& scope);

/// Defines `result` as launch word `word`.
void print_launch_word(const Scope& launch, const std::string& result, const std::string& type,
                       std::size_t word);

/// Defines `result` as the elements of `buffer` at `offset`.
void print_load(Scope& scope, const std::string& result, const Buffer& buffer, Ref offset);
/// Prints a `load_bits` instruction.
void print_load_bits(const Scope& vector, Ref ref);

/// Writes `value` to the destination of `store`. `name` is the prefix for temporary values.
void print_store(Scope& scope, const std::string& name, const Store& store,
                 const std::string& value);

}  // namespace dropjit::jit::cpu
