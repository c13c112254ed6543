#pragma once

// Prints loads and stores.

#include "jit/cpu/values.hpp"

namespace dropjit::jit::cpu {

/// Where a vector block stands in its row.
struct Cursor {
  std::string column;  ///< The scalar that holds its first column.
  std::string active;  ///< The lanes that lie inside the tile. Empty if all do.
  bool prefetches = false;
};

/// Prints a `load` or a `load_bits`.
void print_load(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor);

/// Prints a store. `name` is for its temporaries.
void print_store(Block& block, const Kernel& kernel, const Store& store, const std::string& name,
                 const Cursor& cursor);

/// Whether `ref` is a ramp that only contiguous loads and stores use, so that no lane of it is
/// needed.
bool is_only_an_address(const Kernel& kernel, Ref ref);

}  // namespace dropjit::jit::cpu
