#include "jit/cpu/reductions.hpp"

namespace dropjit::jit::cpu {

RowReduction::RowReduction(const Kernel& kernel, Ref ref, const LoopNest& nest)
    : instruction_(kernel[ref]),
      name_(name_for(kernel, ref, "")),
      lanes_(nest.lanes),
      in_band_(nest.has_bands()),
      slots_(combine_slots(kernel[ref], lanes_)) {
  const Instruction& identity = kernel[kernel[ref].operands[1]];  // Always a constant.
  const auto swap = [&](int half) {
    return shuffle_mask(lanes_, [&](int lane) { return lane ^ half; });
  };
  slots_.insert(slots_.end(), {{"reduction", name_},
                               {"identity", literal(identity.type, identity.immediate)},
                               {"halve_vectors", vectors() == 2 ? "reductions.ll#halve_across"
                                                                : "reductions.ll#halve_within"},
                               {"swap8", swap(8)},
                               {"swap4", swap(4)},
                               {"swap2", swap(2)},
                               {"swap1", swap(1)}});
}

void RowReduction::for_each_vector(const Scope& scope, std::string_view part) const {
  for (int index = 0; index < vectors(); ++index) scope.print(part, {{"index", index}}, slots_);
}

void RowReduction::allocate(const Scope& launch) const {
  for_each_vector(launch, "reductions.ll#allocate_accumulators");
  launch.print("reductions.ll#allocate_row", {}, slots_);
  if (in_band_) launch.print("reductions.ll#allocate_band", {{"band_rows", lanes_}}, slots_);
}

void RowReduction::start_block(const Scope& row) const {
  for_each_vector(row, "reductions.ll#start_block");
}

void RowReduction::accumulate(Scope& vector) const {
  const bool is_whole = vector.cursor().active.empty();
  std::string values = vector.value(instruction_.operands[0]);
  int width = vector.lanes();
  for (; is_maximum(instruction_) && width > accumulators_per_block; width /= 2) {
    const auto even = [](int lane) { return lane + lane - lane % accumulators_per_block; };
    const auto odd = [&](int lane) { return even(lane) + accumulators_per_block; };
    const std::string name = text("{}{}.folded{}", name_, vector.tag(), width / 2);
    vector.print("reductions.ll#fold",
                 {{"name", name},
                  {"wide", type_name(instruction_.type, width)},
                  {"values", values},
                  {"even_runs", shuffle_mask(width / 2, even)},
                  {"odd_runs", shuffle_mask(width / 2, odd)}},
                 combine_slots(instruction_, width / 2));
    values = name;
  }
  for (int first = 0; first < width; first += lanes_) {
    vector.print(vectors() == 1 ? "reductions.ll#accumulate" : "reductions.ll#accumulate_in_turns",
                 {{"name", text("{}{}.from{}", name_, vector.tag(), first)},
                  {"terms", is_whole ? "reductions.ll#next_terms" : "reductions.ll#active_terms"},
                  {"wide", type_name(instruction_.type, width)},
                  {"values", values},
                  {"one_register", shuffle_mask(lanes_, [&](int lane) { return first + lane; })}},
                 slots_);
  }
}

void RowReduction::finish_only_block(const Scope& row) const {
  if (!in_band_) return row.print("reductions.ll#finish_only_block", {}, slots_);
  row.print(
      vectors() == 1 ? "reductions.ll#leave_for_band" : "reductions.ll#halve_and_leave_for_band",
      {}, slots_);
}

void RowReduction::finish_band(const Scope& band) const {
  std::vector<std::string> rows;
  const auto load_rows = [&] {
    for (int row = 0; row < lanes_; ++row) {
      rows.push_back(text("{}.row{}", name_, row));
      band.print("reductions.ll#row_of_band", {{"name", rows.back()}, {"index", row}}, slots_);
    }
  };
  band.print("reductions.ll#finish_band",
             {{"rows", load_rows}, {"halvings", [&] { halve_band(band, rows); }}});
}

void RowReduction::halve_band(const Scope& band, std::vector<std::string> rows) const {
  for (int half = lanes_ / 2; half > 0; half /= 2) {
    const auto lower = [&](int lane) { return lane + lane / half * half; };
    const std::string lower_halves = shuffle_mask(lanes_, lower);
    const std::string upper_halves =
        shuffle_mask(lanes_, [&](int lane) { return lower(lane) + half; });
    for (std::size_t pair = 0; pair < static_cast<std::size_t>(half); ++pair) {
      const std::string name =
          half == 1 ? name_ + band.tag() : text("{}.half{}.{}", name_, half, pair);
      band.print("reductions.ll#halve_rows",
                 {{"name", name},
                  {"first", rows[2 * pair]},
                  {"second", rows[2 * pair + 1]},
                  {"lower_halves", lower_halves},
                  {"upper_halves", upper_halves}},
                 slots_);
      rows[pair] = name;
    }
  }
}

void RowReduction::start_row(const Scope& row) const {
  row.print("reductions.ll#start_row", {}, slots_);
}

void RowReduction::finish_block(const Scope& row, const std::string& block) const {
  row.print("reductions.ll#finish_block",
            {{"name", name_ + ".block"}, {"block", block}, {"block_terms", block_terms}}, slots_);
}

void RowReduction::finish_row(const Scope& row) const {
  if (vectors() == 2) row.print("reductions.ll#upper_blocks", {}, slots_);
  row.print("reductions.ll#finish_row", {}, slots_);
}

}  // namespace dropjit::jit::cpu
