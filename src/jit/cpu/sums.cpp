#include "jit/cpu/sums.hpp"

#include <bit>

namespace dropjit::jit::cpu {
namespace {

constexpr int virtual_lanes = 16;

std::string_view add_opcode(Scalar type) { return is_float(type) ? "fadd" : "add"; }

}  // namespace

std::int64_t summed_tile_columns(std::size_t sums) {
  return 1024 / static_cast<std::int64_t>(std::bit_ceil(sums));
}

Sums::Sums(const Kernel& kernel)
    : kernel_(kernel),
      sums_(sums(kernel)),
      along_rows_(kernel.sum_axis == SumAxis::rows),
      lanes_(virtual_lanes),
      width_(1) {
  if (!along_rows_) return;
  width_ = kernel.tile ? kernel.tile->columns : summed_tile_columns(sums_.size());
  if (kernel.tile) lanes_ = static_cast<int>(std::min<std::int64_t>(lanes_, kernel.tile->rows));
}

std::string Sums::lanes_of(Ref sum) const { return text("%{}.{}.lanes", kernel_[sum].name, sum); }

void Sums::allocate(Block& block) const {
  for (const Ref sum : sums_) {
    block.line("{} = alloca [{} x {}], align 64", lanes_of(sum), lanes_ * width_,
               type_name(kernel_[sum].type));
  }
}

void Sums::clear(Block& block) const {
  for (const Ref sum : sums_) {
    block.line("call void @llvm.memset.p0.i64(ptr align 64 {}, i8 0, i64 {}, i1 false)",
               lanes_of(sum), lanes_ * width_ * bit_width(kernel_[sum].type) / 8);
  }
}

void Sums::accumulate(Block& block, const Cursor& cursor) const {
  if (sums_.empty()) return;
  const std::string slot = "%slot" + block.tag();
  if (along_rows_) {
    block.line("{}.lane = and i64 %row, {}", slot, virtual_lanes - 1);
    block.line("{0}.skip = mul i64 {0}.lane, {1}", slot, width_);
    block.line("{}.column = sub i64 {}, {}", slot, cursor.column, block.name(kernel_.column_begin));
    block.line("{0} = add i64 {0}.skip, {0}.column", slot);
  } else {
    block.line("{} = and i64 {}, {}", slot, cursor.column, virtual_lanes - block.lanes());
  }
  for (const Ref sum : sums_) {
    const Scalar scalar = kernel_[sum].type;
    const std::string type = type_name(scalar, block.lanes());
    const std::string name = block.name(sum);
    std::string term = block.value(kernel_[sum].operands[0]);
    if (!cursor.active.empty()) {
      block.line("{0}.term = select {1} {2}, {3} {4}, {3} zeroinitializer", name,
                 type_name(Scalar::boolean, block.lanes()), cursor.active, type, term);
      term = name + ".term";
    }
    block.line("{}.address = getelementptr {}, ptr {}, i64 {}", name, type_name(scalar),
               lanes_of(sum), slot);
    block.line("{0}.before = load {1}, ptr {0}.address, align 32", name, type);
    block.line("{0}.after = {1} {2} {0}.before, {3}", name, add_opcode(scalar), type, term);
    block.line("store {1} {0}.after, ptr {0}.address, align 32", name, type);
  }
}

void Sums::finish(Block& block, Ref sum, const Cursor& cursor) const {
  const Scalar scalar = kernel_[sum].type;
  const std::string name = block.name(sum);
  const std::string type = type_name(scalar, block.lanes());
  if (along_rows_) {
    block.line("{}.column = sub i64 {}, {}", name, cursor.column, block.name(kernel_.column_begin));
  }
  std::vector<std::string> partial;
  for (int lane = 0; lane < lanes_; ++lane) {
    partial.push_back(text("{}.lane{}", name, lane));
    block.line("{}.address = getelementptr [{} x {}], ptr {}, i64 {}, i64 {}", partial.back(),
               width_, type_name(scalar), lanes_of(sum), lane,
               along_rows_ ? name + ".column" : "0");
    block.line("{0} = load {1}, ptr {0}.address, align 4", partial.back(), type);
  }
  for (std::size_t half = virtual_lanes / 2; half > 0; half /= 2) {
    for (std::size_t lane = 0; lane < half && lane + half < partial.size(); ++lane) {
      const std::string result = half == 1 ? name : text("{}.half{}.{}", name, half, lane);
      block.line("{} = {} {} {}, {}", result, add_opcode(scalar), type, partial[lane],
                 partial[lane + half]);
      partial[lane] = result;
    }
  }
}

}  // namespace dropjit::jit::cpu
