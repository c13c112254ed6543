#include "jit/cpu/draws.hpp"

#include <algorithm>
#include <bit>

#include "jit/cpu/instructions.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {
namespace {

/// The operands of a draw.
struct Draw {
  Draw(const Kernel& kernel, Ref ref)
      : seed(kernel[ref].operands[0]),
        offset(kernel[ref].operands[1]),
        start(kernel[ref].operands[2]),
        threshold(kernel[ref].operands.back()) {}

  Ref seed, offset, start;
  Ref threshold;  ///< Only a mask has one: a `word_run` does not.
};

}  // namespace

Draws::Draws(const Kernel& kernel, const Processor& processor, int group_rows)
    : kernel_(kernel),
      counters_(processor.counters),
      group_rows_(group_rows),
      has_mask_registers_(processor.has_mask_registers),
      by_rows_(all_of(kernel, Op::keep_run)),
      by_columns_(all_of(kernel, Op::keep_down)) {
  std::erase_if(by_rows_, [&](Ref ref) { return !is_for_group(ref); });
}

bool Draws::is_for_group(Ref ref) const {
  if (kernel_[ref].op == Op::keep_down) return true;
  if (kernel_[ref].op != Op::keep_run || kernel_[ref].pass != 0) return false;
  if (kernel_.widest == 0 || kernel_.widest > short_row) return false;
  // A generic kernel cannot tell whether its rows are consecutive in the mask stream, so it draws
  // by groups only if the key or threshold changes with each row.
  if (!kernel_.tile) return stream_rate(ref) == Rate::row;
  // Rows that are consecutive in one stream can share a stretch, so strips waste no Philox block on
  // them. Groups then pay off only for narrower rows.
  const bool share_stretch =
      stream_rate(ref) < Rate::row && row_step(kernel_, Draw(kernel_, ref).start) == kernel_.widest;
  const std::int64_t widest = share_stretch ? short_row / 2 : short_row - 1;
  const bool fills_most_lanes = 2 * kernel_.tile->rows > group_rows_;
  return fills_most_lanes && kernel_.widest <= widest;
}

Draws::Holding Draws::holding(Ref ref) const {
  if (gives_words(ref)) return {"draw_words", 16};
  return has_mask_registers_ ? Holding{"draw_bits", 1} : Holding{"draw_numbers", 32};
}

bool Draws::is_aligned(Ref ref) const { return kernel_[Draw(kernel_, ref).start].zero_bits >= 3; }

std::int64_t Draws::philox_blocks(Ref ref) const {
  return divide_up(kernel_.widest + (is_aligned(ref) ? 0 : per_block(ref) - 1), per_block(ref));
}

int Draws::strip_lanes(Ref ref) const {
  if (!kernel_.tile) return counters_;
  // A short row needs few Philox blocks, and a narrower vector computes those sooner.
  const std::int64_t needed = std::clamp<std::int64_t>(philox_blocks(ref), 2, counters_);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(needed)));
}

std::string Draws::in_strip(Ref ref, const std::string& strip) const {
  return name_for(kernel_, ref, "." + strip.substr(1));
}

void Draws::allocate(const Scope& launch) const {
  for (Ref ref = 0; ref < kernel_.instructions.size(); ++ref) {
    if (kernel_[ref].op == Op::keep_down) {
      const std::int64_t columns = kernel_.widest + 2 * column_granule;  // Padded at the end.
      launch.print("draws.ll#allocate", {{"bits", bits(ref)}, {"bytes", 4 * columns}});
    } else if (is_for_group(ref)) {
      const std::int64_t words = philox_blocks(ref) / 8 + 2;  // Padded too.
      launch.print("draws.ll#allocate", {{"bits", bits(ref)}, {"bytes", words * 8 * group_rows_}});
    } else if (is_draw(kernel_[ref].op)) {
      // Room for the unread rest of one strip, all of the next strip, and one vector more.
      const std::int64_t blocks = 2 * strip_columns / per_block(ref) + counters_;
      launch.print("draws.ll#allocate",
                   {{"bits", bits(ref)}, {"bytes", blocks * holding(ref).block_bytes + 64}});
      launch.print("draws.ll#allocate_stretch", {{"bits", bits(ref)}});
    }
  }
}

Rate Draws::stream_rate(Ref ref) const {
  const Draw draw(kernel_, ref);
  const Rate of_key = std::max({kernel_[draw.seed].rate, kernel_[draw.offset].rate, Rate::tile});
  return gives_words(ref) ? of_key : std::max(of_key, kernel_[draw.threshold].rate);
}

void Draws::forget(const Scope& scope, Rate rate) const {
  for (Ref ref = 0; ref < kernel_.instructions.size(); ++ref) {
    if (!is_for_strip(ref) || stream_rate(ref) != rate) continue;
    scope.print("draws.ll#forget_stretch", {{"bits", bits(ref)}});
  }
}

void Draws::draw_strip(const Scope& row, const std::vector<Ref>& draws,
                       const std::string& strip) const {
  for (const Ref ref : draws) {
    const Draw draw(kernel_, ref);
    const auto [helper, block_bytes] = holding(ref);
    const int counters = strip_lanes(ref);
    row.print("draws.ll#strip", {{"draw", in_strip(ref, strip)},
                                 {"strip", strip},
                                 {"bits", bits(ref)},
                                 {"seed", row.name(draw.seed)},
                                 {"offset", row.name(draw.offset)},
                                 {"start", row.name(draw.start)},
                                 {"setting", gives_words(ref) ? text("{}", kernel_[ref].immediate)
                                                              : row.name(draw.threshold)},
                                 {"per_block", per_block(ref)},
                                 {"last_in_block", per_block(ref) - 1},
                                 {"block_bytes", block_bytes},
                                 {"strip_blocks", strip_columns / per_block(ref)},
                                 {"counters", counters},
                                 {"last_counter", counters - 1},
                                 {"draw_strip", row.helpers().function(helper, counters)}});
  }
}

void Draws::draw_group(const Scope& group) const {
  for (const Ref ref : by_columns_) draw_down(group, ref);
  if (by_rows_.empty()) return;
  Scope rows = group.of_rows(group_rows_, ".group");
  const auto draws = [&] {
    for (const Ref ref : by_rows_) draw_rows(rows, ref);
  };
  rows.print("draws.ll#group",
             {{"row_values", [&] { print_row_values(rows, by_rows_); }}, {"draws", draws}});
}

void Draws::draw_rows(Scope& rows, Ref ref) const {
  const Draw draw(kernel_, ref);
  const bool has_one_key = stream_rate(ref) < Rate::row;
  const auto of_stream = [&](Ref operand) {
    return has_one_key ? "i64 " + rows.name(operand) : rows.typed(operand);
  };
  const char* helper = has_one_key ? "draw_across" : "draw_group";
  const Slot slots[] = {{"bits", bits(ref)},
                        {"vector", type_name(Scalar::u64, group_rows_)},
                        {"seeds", of_stream(draw.seed)},
                        {"offsets", of_stream(draw.offset)},
                        {"starts", rows.value(draw.start)},
                        {"thresholds", of_stream(draw.threshold)},
                        {"first_columns", rows.value(kernel_.column_begin)},
                        {"slack", is_aligned(ref) ? 7 : 14},
                        {"draw_group", rows.helpers().function(helper, group_rows_)}};
  const auto words = [&] {
    for (std::int64_t index = 0; index * 64 < kernel_.widest; ++index) {
      rows.print("draws.ll#align_word",
                 {{"word", text("{}.word{}", bits(ref), index)}, {"index", index}}, slots);
    }
  };
  rows.print("draws.ll#draw_rows", {}, slots);
  if (!is_aligned(ref)) rows.print("draws.ll#align_rows", {{"words", words}}, slots);
}

void Draws::draw_down(const Scope& group, Ref ref) const {
  const Draw draw(kernel_, ref);
  const auto lanes = static_cast<int>(std::clamp<std::uint64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(kernel_.widest)), 4, counters_));
  Scope first_row = group.of_rows(1, text(".down{}", ref));
  first_row.of_columns(lanes, "").print(
      "draws.ll#down", {{"bits", bits(ref)},
                        {"vector", type_name(Scalar::u64, lanes)},
                        {"row_values", [&] { print_row_values(first_row, {draw.start}); }},
                        {"seed", first_row.name(draw.seed)},
                        {"offset", first_row.name(draw.offset)},
                        {"start", first_row.name(draw.start)},
                        {"step", first_row.name(kernel_[ref].operands[3])},
                        {"threshold", first_row.name(draw.threshold)},
                        {"draw_across", group.helpers().function("draw_across", lanes)}});
}

void Draws::read(const Scope& vector, Ref ref, const std::string& strip) const {
  const Slot slots[] = {{"name", vector.name(ref)}, {"bits", bits(ref)}};
  if (kernel_[ref].op == Op::keep_down) return vector.print("draws.ll#read_down", {}, slots);
  if (is_for_group(ref)) {
    return vector.print("draws.ll#read_group", {{"group_rows", group_rows_}}, slots);
  }
  if (gives_words(ref)) {
    return vector.print("draws.ll#read_words", {{"draw", in_strip(ref, strip)}}, slots);
  }
  if (!has_mask_registers_) {
    return vector.print("draws.ll#read_numbers", {{"draw", in_strip(ref, strip)}}, slots);
  }
  vector.print(is_aligned(ref) ? "draws.ll#read_aligned_strip" : "draws.ll#read_strip",
               {{"draw", in_strip(ref, strip)}, {"twice_lanes", 2 * vector.lanes()}}, slots);
}

}  // namespace dropjit::jit::cpu
