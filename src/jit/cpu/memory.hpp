#pragma once

// Prints instructions that may touch memory, and stores.

#include "jit/cpu/values.hpp"

namespace dropjit::jit::cpu {

/// Where a vector block stands in its row.
struct Cursor {
  std::string column{};  ///< The scalar that holds its first column.
  std::string active{};  ///< The lanes that lie inside the tile. Empty if all do.
};

/// Defines `name` as launch word `word`.
void read_word(Block& block, const std::string& name, const std::string& type, std::size_t word);

/// Prints an instruction, unless it is a literal or something that a loop defines.
void print_instruction(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor = {});

/// Prints what `roots` need of row rate, in a block that has a row of its own.
void print_row_values(Block& block, const Kernel& kernel, const std::vector<Ref>& roots);

/// Prints a store, of its own value or of an `other`. `name` is for its temporaries.
void print_store(Block& block, const Kernel& kernel, const Store& store, const std::string& name,
                 const Cursor& cursor, const std::string& other = {});

/// Defines `result` as what is now where `store` writes.
void print_reload(Block& block, const Kernel& kernel, const Store& store, const std::string& result,
                  const Cursor& cursor);

/// Loads or stores the block's lanes at `pointer`: those that are `active`, or all if that is
/// empty.
void load_lanes(Block& block, const std::string& result, Scalar type, const std::string& pointer,
                const std::string& active);
void store_lanes(Block& block, const std::string& value, Scalar type, const std::string& pointer,
                 const std::string& active);

}  // namespace dropjit::jit::cpu
