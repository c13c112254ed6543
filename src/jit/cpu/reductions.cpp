#include "jit/cpu/reductions.hpp"

namespace dropjit::jit::cpu {

RowReduction::RowReduction(const Kernel& kernel, Ref ref, const LoopNest& nest)
    : instruction_(kernel[ref]),
      name_(name_for(kernel, ref, "")),
      lanes_(nest.lanes),
      in_band_(nest.has_bands()),
      combiner_(combiner_of(instruction_, lanes_)),
      slots_{{"reduction", name_},
             {"type", type_name(instruction_.type)},
             {"vector", type_name(instruction_.type, lanes_)},
             {"identity", literal(instruction_.type, kernel[instruction_.operands[1]].immediate)},
             {"count", accumulators_per_block},
             {"band_rows", nest.band_rows},
             {"block_terms", block_terms}} {}

void RowReduction::allocate(const Scope& launch) const {
  for (int vector = 0; vector < vectors(); ++vector) {
    launch.print("reductions.ll#allocate_accumulators", {{"accumulators", accumulators(vector)}},
                 slots_);
  }
  launch.print("reductions.ll#allocate_row", {}, slots_);
  if (in_band_) launch.print("reductions.ll#allocate_band", {}, slots_);
}

void RowReduction::start_block(const Scope& row) const {
  for (int vector = 0; vector < vectors(); ++vector) {
    row.print("reductions.ll#start_block", {{"accumulators", accumulators(vector)}}, slots_);
  }
}

void RowReduction::accumulate(Scope& vector) const {
  const std::string values = vector.value(instruction_.operands[0]);
  for (int first = 0; first < vector.lanes(); first += lanes_) {
    const std::string name = text("{}{}.from{}", name_, vector.tag(), first);
    const auto combine = [&] { combiner_.print(vector, name, name + ".before", name + ".terms"); };
    vector.print(
        vector.cursor().active.empty() ? "reductions.ll#terms" : "reductions.ll#active_terms",
        {{"name", name},
         {"values", values},
         {"one_register", shuffle_mask(lanes_, [&](int lane) { return first + lane; })}},
        slots_);
    vector.print(vectors() == 1 ? "reductions.ll#accumulate" : "reductions.ll#accumulate_in_turns",
                 {{"name", name}, {"combine", combine}}, slots_);
  }
}

void RowReduction::halve(const Scope& row, const std::string& result, const std::string& lower,
                         const std::string& upper) const {
  const auto halvings = [&] {
    std::string left = result + ".unhalved";
    for (int half = accumulators_per_block / 2; half > 0; half /= 2) {
      const std::string name = text("{}.half{}", result, half);
      if (half == lanes_) {
        row.print("reductions.ll#upper_vector", {{"name", name}, {"accumulators", upper}}, slots_);
      } else {
        const std::string swap = shuffle_mask(lanes_, [&](int lane) { return lane ^ half; });
        row.print("reductions.ll#upper_lanes",
                  {{"name", name}, {"lower", left}, {"swap_halves", swap}}, slots_);
      }
      combiner_.print(row, name, left, name + ".upper");
      left = name;
    }
  };
  row.print("reductions.ll#halve",
            {{"name", result}, {"accumulators", lower}, {"halvings", halvings}}, slots_);
}

void RowReduction::finish_only_block(const Scope& row) const {
  if (!in_band_) return halve(row, name_, accumulators(0), accumulators(1));
  if (vectors() == 1) return row.print("reductions.ll#leave_for_band", {}, slots_);
  const auto combine = [&] {
    combiner_.print(row, name_ + ".final", name_ + ".lower", name_ + ".upper");
  };
  row.print("reductions.ll#halve_and_leave_for_band", {{"combine", combine}}, slots_);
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
      const auto combine = [&] { combiner_.print(band, name, name + ".lower", name + ".upper"); };
      band.print("reductions.ll#halve_two_vectors",
                 {{"name", name},
                  {"first", rows[2 * pair]},
                  {"second", rows[2 * pair + 1]},
                  {"lower_halves", lower_halves},
                  {"upper_halves", upper_halves},
                  {"combine", combine}},
                 slots_);
      rows[pair] = name;
    }
  }
}

void RowReduction::start_row(const Scope& row) const {
  row.print("reductions.ll#start_row", {}, slots_);
}

void RowReduction::finish_block(const Scope& row, const std::string& block) const {
  const std::string name = name_ + ".block";
  const auto combine = [&] {
    combiner_of(instruction_, 1).print(row, name + ".after", name + ".before", name);
  };
  row.print("reductions.ll#finish_block",
            {{"name", name},
             {"block", block},
             {"halve", [&] { halve(row, name, accumulators(0), accumulators(1)); }},
             {"combine", combine}},
            slots_);
}

void RowReduction::finish_row(const Scope& row) const {
  if (vectors() == 2) row.print("reductions.ll#upper_blocks", {}, slots_);
  halve(row, name_, name_ + ".blocks", name_ + ".upper_blocks");
}

}  // namespace dropjit::jit::cpu
