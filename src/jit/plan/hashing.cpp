#include "jit/plan/hashing.hpp"

namespace dropjit::jit {

// The structured bindings name every member, so adding a member breaks the build here until someone
// decides whether to hash it.

void add_kernel(Hasher& hasher, const Kernel& kernel) {
  const auto& [comment, buffers, instructions, stores, words, reduced, tile_is_accumulator,
               draws_down, is_staged, has_scale, index, tiles, row_begin, row_end, column_begin,
               column_end, tile, widest] = kernel;
  hasher.add(words, reduced, tile_is_accumulator, draws_down, is_staged, has_scale, index, tiles,
             row_begin, row_end, column_begin, column_end, tile.has_value(), widest, buffers.size(),
             instructions.size());
  if (tile) hasher.add(tile->rows, tile->columns);
  for (const auto& [name, element, word] : buffers) hasher.add(name, element, word);
  for (const Instruction& each : instructions) {
    hasher.add(each.op, each.type, each.operands, each.immediate, each.zero_bits);
  }
}

void add_kernel(Hasher& hasher, const FramedKernel& framed) {
  const auto& [comment, kernel, elements, operands, generic] = framed;
  const auto& [skeleton, slots, buffers, numbers, functions, helpers, geometry] = kernel;
  hasher.add(elements, operands, generic, skeleton, buffers, geometry.threads, slots.size(),
             numbers.size());
  for (const auto& [name, text] : slots) hasher.add(name, text);
  for (const auto& [name, value] : numbers) hasher.add(name, generic ? 0 : value);
  hasher.add(helpers.size());
  for (const auto& [name, lanes] : helpers) hasher.add(name, lanes);
  for (const auto& [name, lanes, types, body, result] : functions) {
    hasher.add(name, lanes, types, result);
    add_kernel(hasher, body);
  }
}

}  // namespace dropjit::jit
