#include "jit/cpu/held.hpp"

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {

bool HeldRows::fit(const std::vector<Pass>& passes) const {
  constexpr std::int64_t max_bytes = std::int64_t{64} << 10;  // A host's stacks may be small.
  std::int64_t bytes = 0;
  for (const Pass& pass : passes) {
    for (const Ref ref : pass.held) bytes += rows_ * row_bytes(ref);
  }
  return bytes <= max_bytes;
}

std::int64_t HeldRows::row_bytes(Ref ref) const {
  const std::int64_t columns = divide_up(kernel_.widest, column_granule) * column_granule;
  return columns * bit_width(kernel_[ref].type) / 8;
}

std::string HeldRows::rows_of(Ref ref) const { return text("%{}.{}.held", kernel_[ref].name, ref); }

void HeldRows::allocate(Block& block, Ref ref) const {
  block.line("{} = alloca [{} x i8], align 64", rows_of(ref), rows_ * row_bytes(ref));
}

// A row that is held starts at column 0.
std::string HeldRows::lanes_at(Block& block, Ref ref, const Cursor& cursor) const {
  std::string name = block.name(ref) + ".slot";
  const int bits = bit_width(kernel_[ref].type);
  block.line("{}.byte = {} i64 {}, {}", name, bits == 1 ? "udiv" : "mul", cursor.column,
             bits == 1 ? 8 : bits / 8);
  block.line("{0} = getelementptr [{1} x i8], ptr {2}, i64 {3}, i64 {0}.byte", name, row_bytes(ref),
             rows_of(ref), rows_ > 1 ? block.row() + ".in_squad" : "0");
  return name;
}

void HeldRows::hold(Block& block, Ref ref, const Cursor& cursor) const {
  store_lanes(block, block.name(ref), kernel_[ref].type, lanes_at(block, ref, cursor), {});
}

void HeldRows::recall(Block& block, Ref ref, const Cursor& cursor) const {
  load_lanes(block, block.name(ref), kernel_[ref].type, lanes_at(block, ref, cursor), {});
}

}  // namespace dropjit::jit::cpu
