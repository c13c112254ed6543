#include "jit/cpu/held.hpp"

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {
namespace {

/// A host's threads may have small stacks.
constexpr std::int64_t max_held_bytes = std::int64_t{64} << 10;

std::int64_t held_bytes(const Kernel& kernel, Ref ref) {
  const std::int64_t columns = divide_up(kernel.widest, column_granule) * column_granule;
  return columns * bit_width(kernel[ref].type) / 8;
}

std::string held_row(const Kernel& kernel, Ref ref) {
  return text("%{}.{}.held", kernel[ref].name, ref);
}

/// Where the block's lanes of `ref` are. A row that is held starts at column 0.
std::string held_at(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor) {
  std::string name = block.name(ref) + ".slot";
  if (kernel[ref].type == Scalar::boolean) {
    block.line("{}.byte = lshr i64 {}, 3", name, cursor.column);
    block.line("{0} = getelementptr i8, ptr {1}, i64 {0}.byte", name, held_row(kernel, ref));
  } else {
    block.line("{} = getelementptr {}, ptr {}, i64 {}", name, type_name(kernel[ref].type),
               held_row(kernel, ref), cursor.column);
  }
  return name;
}

}  // namespace

std::vector<Pass> passes_within_stack(const Kernel& kernel) {
  std::vector<Pass> holding = passes(kernel, Holding::results);
  std::int64_t bytes = 0;
  for (const Pass& pass : holding) {
    for (const Ref ref : pass.held) bytes += held_bytes(kernel, ref);
  }
  return bytes <= max_held_bytes ? holding : passes(kernel, Holding::nothing);
}

void allocate_held(Block& block, const Kernel& kernel, Ref ref) {
  block.line("{} = alloca [{} x i8], align 64", held_row(kernel, ref), held_bytes(kernel, ref));
}

void hold(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor) {
  store_lanes(block, block.name(ref), kernel[ref].type, held_at(block, kernel, ref, cursor), {});
}

void recall(Block& block, const Kernel& kernel, Ref ref, const Cursor& cursor) {
  load_lanes(block, block.name(ref), kernel[ref].type, held_at(block, kernel, ref, cursor), {});
}

}  // namespace dropjit::jit::cpu
