#include "jit/cpu/draws.hpp"

#include <algorithm>
#include <bit>

#include "jit/emit/template.hpp"

namespace dropjit::jit::cpu {
namespace {

/// The bits drawn for a strip: so few that drawing overlaps with the memory traffic around it.
constexpr std::int64_t strip_bits = 256;

}  // namespace

Draws::Draws(const Kernel& kernel, const Target& target)
    : kernel_(kernel), counters_(target.lanes) {
  for (Ref ref = 0; ref < kernel.instructions.size(); ++ref) {
    if (kernel[ref].op == Op::keep_run) draws_.push_back(ref);
  }
  // Short rows have few blocks, and narrower vectors get through those sooner.
  const Instruction& end = kernel[kernel.column_end];
  if (end.op == Op::constant) {
    const std::uint64_t blocks = (end.immediate + (all_aligned() ? 7 : 14)) / 8;
    counters_ = static_cast<int>(std::clamp<std::uint64_t>(std::bit_ceil(blocks), 2, counters_));
  }
}

std::string Draws::prefix(Ref ref) const { return text("%{}.{}.run", kernel_[ref].name, ref); }

bool Draws::is_aligned(Ref ref) const { return kernel_[kernel_[ref].operands[2]].zero_bits >= 3; }

bool Draws::all_aligned() const {
  return std::ranges::all_of(draws_, [&](Ref ref) { return is_aligned(ref); });
}

std::int64_t Draws::strip_columns() const {
  if (draws_.empty()) return std::int64_t{1} << 30;
  // A strip that starts inside a block is a vector shorter, so that it needs no further Philox.
  return all_aligned() ? strip_bits : strip_bits - 16;
}

void Draws::allocate(Block& block) const {
  // Reads are up to 4 bytes wide.
  for (const Ref ref : draws_) {
    block.line("{}.bits = alloca [{} x i8], align 64", prefix(ref), strip_bits / 8 + 4);
  }
}

void Draws::draw(Block& block, Helpers& helpers) const {
  for (const Ref ref : draws_) {
    const std::vector<Ref>& operands = kernel_[ref].operands;
    block.line("{}",
               fill("llvm/draw_strip.ll", {{"run", prefix(ref)},
                                           {"draw", helpers.function(Op::keep_run, counters_)},
                                           {"seed", block.name(operands[0])},
                                           {"offset", block.name(operands[1])},
                                           {"start", block.name(operands[2])},
                                           {"threshold", block.name(operands[3])}}));
  }
}

void Draws::read(Block& block, Ref ref, const Cursor& cursor) const {
  const std::string name = block.name(ref);
  const int lanes = block.lanes();
  block.line("{}.bit = sub i64 {}, {}.origin", name, cursor.column, prefix(ref));
  block.line("{0}.byte = lshr i64 {0}.bit, 3", name);
  block.line("{0}.address = getelementptr i8, ptr {1}.bits, i64 {0}.byte", name, prefix(ref));
  if (is_aligned(ref)) {
    block.line("{0}.bits = load i{1}, ptr {0}.address, align 1", name, lanes);
  } else {
    block.line("{0}.word = load i32, ptr {0}.address, align 1", name);
    block.line("{0}.shifted = lshr i32 {0}.word, {1}.phase", name, prefix(ref));
    block.line("{0}.bits = trunc i32 {0}.shifted to i{1}", name, lanes);
  }
  block.line("{0} = bitcast i{1} {0}.bits to <{1} x i1>", name, lanes);
}

}  // namespace dropjit::jit::cpu
