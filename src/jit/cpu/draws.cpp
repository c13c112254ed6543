#include "jit/cpu/draws.hpp"

#include <algorithm>
#include <bit>

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {
namespace {

/// The bits drawn for a strip: so few that drawing overlaps with the memory traffic around it.
constexpr std::int64_t strip_bits = 256;

}  // namespace

Draws::Draws(const Kernel& kernel, const Processor& processor, int group_rows)
    : kernel_(kernel), counters_(processor.counters), group_rows_(group_rows) {}

std::string Draws::bits(Ref ref) const { return text("%{}.{}.drawn", kernel_[ref].name, ref); }

bool Draws::is_aligned(Ref ref) const { return kernel_[kernel_[ref].operands[2]].zero_bits >= 3; }

std::int64_t Draws::blocks(Ref ref) const {
  return divide_up(kernel_.widest + (is_aligned(ref) ? 0 : 7), 8);
}

bool Draws::is_grouped(Ref ref) const {
  return kernel_.tile && kernel_.tile->rows >= group_rows_ && kernel_.widest < strip_bits &&
         kernel_[ref].pass == 0;
}

std::int64_t Draws::strip_columns(const std::vector<Ref>& draws) const {
  // A strip that starts inside a block is a vector shorter, so that it needs no further Philox.
  const bool aligned = std::ranges::all_of(draws, [&](Ref ref) { return is_aligned(ref); });
  return aligned ? strip_bits : strip_bits - 16;
}

void Draws::allocate(Block& block) const {
  for (const Ref ref : all_of(kernel_, Op::keep_run)) {
    // Both have room to read on past the last bit.
    const std::int64_t bytes =
        is_grouped(ref) ? (blocks(ref) / 8 + 2) * 8 * group_rows_ : strip_bits / 8 + 8;
    block.line("{} = alloca [{} x i8], align 64", bits(ref), bytes);
  }
}

void Draws::draw_strip(Block& block, Ref ref, const std::string& begin,
                       const std::string& end) const {
  // Short rows have few blocks, and narrower vectors get through those sooner.
  auto in_flight = static_cast<std::uint64_t>(counters_);
  if (kernel_.tile) {
    in_flight = std::clamp<std::uint64_t>(std::bit_ceil(static_cast<std::uint64_t>(blocks(ref))), 2,
                                          in_flight);
  }
  const std::vector<Ref>& operands = kernel_[ref].operands;
  const std::string run = bits(ref) + "." + begin.substr(1);
  block.line("{}.first = add i64 {}, {}", run, block.name(operands[2]), begin);
  block.line("{0}.block = lshr i64 {0}.first, 3", run);
  block.line("{0}.counter = add i64 {1}, {0}.block", run, block.name(operands[1]));
  block.line("{}.skip = and i64 {}, 7", run, block.name(operands[2]));
  block.line("{0}.phase = trunc i64 {0}.skip to i8", run);
  block.line("{0}.origin = sub i64 {1}, {0}.skip", run, begin);
  block.line("{0}.count = sub i64 {1}, {0}.origin", run, end);
  block.line("call void {}(ptr {}, i64 {}.count, i64 {}, i64 {}.counter, i64 {})",
             block.helpers().function("draw_strip", static_cast<int>(in_flight)), bits(ref), run,
             block.name(operands[0]), run, block.name(operands[3]));
}

void Draws::draw_group(Block& block, Ref ref) const {
  const std::string type = type_name(Scalar::u64, group_rows_);
  const std::string run = bits(ref);
  const std::vector<Ref>& operands = kernel_[ref].operands;
  const std::string seeds = block.typed(operands[0]);
  const std::string offsets = block.typed(operands[1]);
  const std::string starts = block.typed(operands[2]);
  const std::string thresholds = block.typed(operands[3]);
  block.line("{}.first = add {}, {}", run, starts, block.value(kernel_.column_begin));
  block.line("call void {}(ptr {}, i64 {}, {}, {}, {} {}.first, {})",
             block.helpers().function("draw_group", group_rows_), run, blocks(ref), seeds, offsets,
             type, run, thresholds);
  if (is_aligned(ref)) return;

  // Each row drops the bits of its first block that come before it.
  block.line("{}.skip = and {}, splat (i64 7)", run, starts);
  for (std::int64_t index = 0; index * 64 < kernel_.widest; ++index) {
    const std::string word = text("{}.word{}", run, index);
    block.line("{}.address = getelementptr {}, ptr {}, i64 {}", word, type, run, index);
    block.line("{0}.next = getelementptr {1}, ptr {0}.address, i64 1", word, type);
    block.line("{0}.low = load {1}, ptr {0}.address, align 16", word, type);
    block.line("{0}.high = load {1}, ptr {0}.next, align 16", word, type);
    block.line("{0} = call {1} @llvm.fshr.v{2}i64({1} {0}.high, {1} {0}.low, {1} {3}.skip)", word,
               type, group_rows_, run);
    block.line("store {1} {0}, ptr {0}.address, align 16", word, type);
  }
}

void Draws::read(Block& block, Ref ref, const Cursor& cursor, const std::string& strip) const {
  const std::string name = block.name(ref);
  const std::string run = bits(ref) + "." + strip.substr(1);
  if (is_grouped(ref)) {
    block.line("{}.bit = sub i64 {}, {}", name, cursor.column, block.name(kernel_.column_begin));
    block.line("{0}.word = lshr i64 {0}.bit, 6", name);
    block.line("{0}.within = and i64 {0}.bit, 63", name);
    block.line("{0}.byte = lshr i64 {0}.within, 3", name);
    block.line(
        "{0}.address = getelementptr [{1} x [8 x i8]], ptr {2}, i64 {0}.word, i64 {3}.in_group, "
        "i64 {0}.byte",
        name, group_rows_, bits(ref), block.row());
  } else {
    block.line("{}.bit = sub i64 {}, {}.origin", name, cursor.column, run);
    block.line("{0}.byte = lshr i64 {0}.bit, 3", name);
    block.line("{0}.address = getelementptr i8, ptr {1}, i64 {0}.byte", name, bits(ref));
  }
  const int lanes = block.lanes();
  if (is_grouped(ref) || is_aligned(ref)) {
    block.line("{0}.bits = load i{1}, ptr {0}.address, align 1", name, lanes);
  } else {
    block.line("{0}.word = load i{1}, ptr {0}.address, align 1", name, 2 * lanes);
    block.line("{0}.phase = zext i8 {1}.phase to i{2}", name, run, 2 * lanes);
    block.line("{0}.shifted = lshr i{1} {0}.word, {0}.phase", name, 2 * lanes);
    block.line("{0}.bits = trunc i{1} {0}.shifted to i{2}", name, 2 * lanes, lanes);
  }
  block.line("{0} = bitcast i{1} {0}.bits to <{1} x i1>", name, lanes);
}

}  // namespace dropjit::jit::cpu
