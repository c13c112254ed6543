#include "jit/cpu/draws.hpp"

#include <algorithm>
#include <bit>

#include "jit/cpu/instructions.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {
namespace {

/// The elements drawn for a strip. They are so few that drawing overlaps with the memory traffic.
constexpr std::int64_t strip_elements = 256;

/// The operands of a draw.
struct Draw {
  Draw(const Kernel& kernel, Ref ref)
      : seed(kernel[ref].operands[0]),
        offset(kernel[ref].operands[1]),
        start(kernel[ref].operands[2]),
        threshold(kernel[ref].operands.back()) {}

  Ref seed, offset, start;
  Ref threshold;  ///< Of a `keep_run`.
};

}  // namespace

Draws::Draws(const Kernel& kernel, const Processor& processor, int group_rows)
    : kernel_(kernel),
      counters_(processor.counters),
      group_rows_(group_rows),
      for_group_(all_of(kernel, Op::keep_run)) {
  std::erase_if(for_group_, [&](Ref ref) { return !is_for_group(ref); });
}

bool Draws::is_for_group(Ref ref) const {
  return kernel_[ref].op == Op::keep_run && kernel_[ref].pass == 0 && kernel_.tile &&
         kernel_.tile->rows >= group_rows_ && kernel_.widest < strip_elements;
}

bool Draws::is_aligned(Ref ref) const { return kernel_[Draw(kernel_, ref).start].zero_bits >= 3; }

std::int64_t Draws::philox_blocks(Ref ref) const {
  return divide_up(kernel_.widest + (is_aligned(ref) ? 0 : per_block(ref) - 1), per_block(ref));
}

std::int64_t Draws::strip_columns(const std::vector<Ref>& draws) const {
  // A strip that starts inside a Philox block is a vector shorter, so that its draws still fit.
  const bool aligned = std::ranges::all_of(draws, [&](Ref ref) { return is_aligned(ref); });
  return aligned ? strip_elements : strip_elements - 16;
}

int Draws::strip_lanes(Ref ref) const {
  if (!kernel_.tile) return counters_;
  // Short rows have few Philox blocks, and narrower vectors get through those sooner.
  const std::int64_t needed = std::clamp<std::int64_t>(philox_blocks(ref), 2, counters_);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(needed)));
}

std::string Draws::in_strip(Ref ref, const std::string& strip) const {
  return name_for(kernel_, ref, "." + strip.substr(1));
}

void Draws::allocate(const Scope& launch) const {
  for (const Ref ref : all_of(kernel_, Op::keep_run)) {
    // Both have room to read on past the last bit.
    const std::int64_t bytes =
        is_for_group(ref) ? (philox_blocks(ref) / 8 + 2) * 8 * group_rows_ : strip_elements / 8 + 8;
    launch.print("draws.ll#allocate", {{"bits", bits(ref)}, {"bytes", bytes}});
  }
  for (const Ref ref : all_of(kernel_, Op::word_run)) {
    launch.print("draws.ll#allocate", {{"bits", bits(ref)}, {"bytes", 4 * (strip_elements + 16)}});
  }
}

void Draws::draw_strip(const Scope& row, const std::vector<Ref>& draws,
                       const std::string& strip) const {
  for (const Ref ref : draws) {
    const Draw draw(kernel_, ref);
    const std::string helper =
        row.helpers().function(gives_words(ref) ? "draw_words" : "draw_strip", strip_lanes(ref));
    row.print("draws.ll#strip", {{"draw", in_strip(ref, strip)},
                                 {"strip", strip},
                                 {"bits", bits(ref)},
                                 {"seed", row.name(draw.seed)},
                                 {"offset", row.name(draw.offset)},
                                 {"start", row.name(draw.start)},
                                 {"per_block", per_block(ref)},
                                 {"setting", gives_words(ref) ? text("{}", kernel_[ref].immediate)
                                                              : row.name(draw.threshold)},
                                 {"draw_strip", helper}});
  }
}

void Draws::draw_group(const Scope& group) const {
  if (for_group_.empty()) return;
  Scope rows = group.of_rows(group_rows_, ".group");
  const auto draws = [&] {
    for (const Ref ref : for_group_) draw_rows(rows, ref);
  };
  rows.print("draws.ll#group",
             {{"row_values", [&] { print_row_values(rows, for_group_); }}, {"draws", draws}});
}

void Draws::draw_rows(Scope& rows, Ref ref) const {
  const Draw draw(kernel_, ref);
  const Slot slots[] = {{"bits", bits(ref)},
                        {"vector", type_name(Scalar::u64, group_rows_)},
                        {"seeds", rows.value(draw.seed)},
                        {"offsets", rows.value(draw.offset)},
                        {"starts", rows.value(draw.start)},
                        {"thresholds", rows.value(draw.threshold)},
                        {"first_columns", rows.value(kernel_.column_begin)},
                        {"philox_blocks", philox_blocks(ref)},
                        {"draw_group", rows.helpers().function("draw_group", group_rows_)}};
  const auto words = [&] {
    for (std::int64_t index = 0; index * 64 < kernel_.widest; ++index) {
      rows.print("draws.ll#align_word",
                 {{"word", text("{}.word{}", bits(ref), index)}, {"index", index}}, slots);
    }
  };
  rows.print("draws.ll#draw_rows", {}, slots);
  if (!is_aligned(ref)) rows.print("draws.ll#align_rows", {{"words", words}}, slots);
}

void Draws::read(const Scope& vector, Ref ref, const std::string& strip) const {
  const Slot slots[] = {{"name", vector.name(ref)}, {"bits", bits(ref)}};
  if (is_for_group(ref)) {
    return vector.print("draws.ll#read_group", {{"group_rows", group_rows_}}, slots);
  }
  if (gives_words(ref)) {
    return vector.print("draws.ll#read_words", {{"draw", in_strip(ref, strip)}}, slots);
  }
  vector.print(is_aligned(ref) ? "draws.ll#read_aligned_strip" : "draws.ll#read_strip",
               {{"draw", in_strip(ref, strip)}, {"twice_lanes", 2 * vector.lanes()}}, slots);
}

}  // namespace dropjit::jit::cpu
