#include "jit/cuda/rows.hpp"

#include <algorithm>
#include <bit>

#include "jit/cuda/geometry.hpp"
#include "jit/cuda/totals.hpp"

namespace dropjit::jit::cuda {
namespace {

/// Prints templates/cuda/rows.cu. It holds as many values between passes as the registers allow,
/// and recomputes the rest.
class RowsText {
 public:
  explicit RowsText(Draft draft)
      : draft_(std::move(draft)),
        kernel_(draft_.kernel),
        names_(draft_.names),
        totals_(name_totals(kernel_, names_)),
        team_(kernel_.widest, kernel_.tile ? std::optional(kernel_.tile->rows) : std::nullopt,
              !totals_.empty()),
        pending_(totals_, totals_.empty() ? 1 : trips(), team_.steps * threads_along()) {
    for (const Holding holding : {Holding::loads, Holding::results, Holding::nothing}) {
      if (team_.takes_turns() && holding != Holding::nothing) continue;
      passes_ = passes(kernel_, holding);
      if (held_registers() + pending_registers() <= spare_registers()) break;
    }
  }

  std::string print() {
    Slots& slots = draft_.slots;
    slots["lanes"] = team_.lanes > 0 ? text("{}", team_.lanes) : "blockDim.x";
    slots["rows_at_once"] = team_.height > 0 ? text("{}", team_.height) : "blockDim.y";
    slots["busy"] = is_always_busy() ? "true" : "has_tile && down < height";
    slots["steps"] = text("{}", team_.steps);
    slots["first"] = team_.blocks > 1 ? "block_terms * block + " : "";
    slots["start"] = start();
    slots["row"] = names_.define(Rate::row) + print_aligned(kernel_, passes_, names_);

    std::string body;
    for (std::size_t index = 0; index < passes_.size(); ++index) {
      body += pass(passes_[index], index + 1 == passes_.size());
      body += names_.define(Rate::row, index + 1);
    }
    for (const Store& store : row_stores(kernel_)) {
      body += text("if (busy && threadIdx.x == 0) {}[{}] = {};\n", names_.buffer(store.buffer),
                   names_[store.offset], names_[store.value]);
    }
    if (team_.blocks > 1) body += "__syncthreads();  // The next row uses the same memory.\n";
    slots["passes"] = body;
    return fill("cuda/rows.cu", slots);
  }

 private:
  /// Whether every thread is known to have a row on every trip.
  bool is_always_busy() const {
    const int needed = std::countr_zero(static_cast<std::uint64_t>(team_.height));
    return team_.height > 0 && kernel_[kernel_.row_begin].zero_bits >= needed &&
           kernel_[kernel_.row_end].zero_bits >= needed;
  }

  /// The most trips through the loop over rows, in a tile with totals.
  std::int64_t trips() const {
    if (kernel_.tile) return divide_up(kernel_.tile->rows, team_.height);
    return team_.takes_turns() ? 1 : most_trips_of_rows;
  }

  /// For how many of the steps one thread sums the totals.
  std::int64_t owned_steps() const { return divide_up(team_.steps, team_.height); }

  /// How many of a thread's 255 registers may hold values. The rest are for temporaries, and for
  /// the tests at a ragged end.
  std::int64_t spare_registers() const { return kernel_.tile && ends_on(kernel_, 8) ? 160 : 128; }

  static std::int64_t run_registers(Scalar type) { return bit_width(type) == 64 ? 16 : 8; }

  std::int64_t threads_along() const { return team_.warps * team_.lanes; }

  std::int64_t pending_registers() const {
    return totals_.empty() ? 0 : owned_steps() * pending_.registers();
  }

  /// The most registers that held values take between any two passes.
  std::int64_t held_registers() const {
    std::int64_t most = 0;
    std::set<Ref> live;
    for (std::size_t index = passes_.size(); index-- > 0;) {
      for (const Ref ref : passes_[index].held) live.erase(ref);
      live.insert(passes_[index].recalled.begin(), passes_[index].recalled.end());
      std::int64_t registers = 0;
      for (const Ref ref : live) {
        registers += kernel_[ref].type == Scalar::boolean ? 1 : run_registers(kernel_[ref].type);
      }
      most = std::max(most, team_.steps * registers);
    }
    return most;
  }

  /// Whether there are enough registers to load the runs of all steps before the first run is used.
  bool can_load_ahead(const Pass& pass) const {
    std::int64_t registers = pending_registers();
    for (const Ref ref : pass.recalled) {
      if (kernel_[ref].type != Scalar::boolean) {
        registers += team_.steps * run_registers(kernel_[ref].type);
      }
    }
    for (const Ref ref : pass.instructions) {
      if (kernel_[ref].op == Op::load) registers += team_.steps * 2 * bytes_of(kernel_[ref].type);
    }
    // Each total's terms, and the loads' addresses, are live at the same time.
    return registers + 8 * std::ssize(totals_) + 24 <= spare_registers();
  }

  std::string start() {
    std::string lines;
    if (team_.blocks > 1 && !team_.takes_turns()) {
      lines += "const u32 block = threadIdx.x / 32;  // Each warp has a block of columns.\n";
    }
    for (const Total& total : totals_)
      lines += pending_.declare(total, owned_steps(), draft_.shared);
    return lines;
  }

  std::string for_each_step(const std::string& body) const {
    Slots slots = draft_.slots;
    slots["body"] = body;
    return fill("cuda/steps.cu", slots);
  }

  /// The parts of a pass, in the order in which they run.
  struct Parts {
    std::string declarations;
    std::string draws;  ///< This part and the next three run once for each block of columns.
    std::string step_start;
    std::string step_end;
    std::string block_end;
    std::string row_end;
  };

  std::string pass(const Pass& pass, bool is_last) {
    Parts parts;
    const bool ahead = can_load_ahead(pass);
    RunLoop loop(kernel_, names_, ahead ? team_.steps : 0);
    AtHand at_hand;
    for (const Ref ref : pass.recalled) at_hand.values[ref] = held_.at(ref);
    for (const Ref ref : pass.instructions) {
      if (draws_whole_row(ref)) at_hand.values[ref] = draw_row(ref, parts);
    }
    loop.add(pass, at_hand);
    for (const Ref ref : pass.held) hold(ref, loop, parts);
    for (const Ref ref : pass.reductions) reduce(ref, loop, parts);
    const bool has_totals = is_last && !totals_.empty();
    if (has_totals) add_terms(loop, totals_, draft_);

    const std::string work = (ahead ? "" : loop.print_loads()) + parts.step_start +
                             loop.print(is_always_busy() ? "" : "busy") + parts.step_end;
    const std::string step = only_if("count > 0", work);
    std::string block =
        ahead ? loop.print_loads([&](const std::string& body) { return for_each_step(body); }) : "";
    block += parts.draws + for_each_step(has_totals ? sum_down(step) : step) + parts.block_end;
    if (team_.takes_turns()) block = fill("cuda/blocks.cu", {{"body", block}});
    return parts.declarations + block +
           (parts.row_end.empty() ? "" : "__syncthreads();\n" + parts.row_end);
  }

  /// Whether `ref` is a mask whose runs may straddle Philox blocks, in a row of known length.
  bool draws_whole_row(Ref ref) const {
    return kernel_[ref].op == Op::keep_run && kernel_[kernel_[ref].operands[2]].zero_bits < 3 &&
           kernel_.tile && team_.blocks == 1;
  }

  std::string draw_row(Ref ref, Parts& parts) {
    const std::vector<Ref>& operands = kernel_[ref].operands;
    const std::string bits = names_.fresh(names_[ref] + "_bits");
    parts.draws +=
        text("const u32 {} = {}<{}>({}, {}, {} + u64({}), {}, lanes, width);\n", bits,
             names_.use("keep_row"), team_.steps, names_[operands[0]], names_[operands[1]],
             names_[operands[2]], names_[kernel_.column_begin], names_[operands[3]]);
    return bits + " >> (8 * step + element) & 1";
  }

  void hold(Ref ref, RunLoop& loop, Parts& parts) {
    const std::string name = names_.fresh(names_[ref] + "_held");
    if (kernel_[ref].type == Scalar::boolean) {
      parts.declarations += text("u32 {}[{}] = {{}};\n", name, team_.steps);
      loop.add(text("{}[step] |= u32({}) << element;\n", name, names_[ref]));
      held_[ref] = name + "[step] >> element & 1";
      return;
    }
    parts.declarations += text("{} {}[{}][8];\n", spell(kernel_[ref].type), name, team_.steps);
    held_[ref] = name + "[step][element]";
    loop.add(text("{} = {};\n", held_[ref], names_[ref]));
  }

  void reduce(Ref ref, RunLoop& loop, Parts& parts) {
    const Instruction& reduction = kernel_[ref];
    const std::string_view type = spell(reduction.type);
    const std::string_view combine = names_.combiner(static_cast<Op>(reduction.immediate));
    const std::string& identity = names_[reduction.operands[1]];
    const std::string terms = names_.fresh(names_[ref] + "_terms");
    const std::string partials = names_.fresh(names_[ref] + "_partials");
    // Only a sum of floats depends on the order. Any other reduction keeps one partial result for
    // all of a thread's steps.
    const bool is_ordered = is_float(reduction.type) && !is_maximum(reduction);
    parts.draws +=
        text("{} {}[] = {{{}}};\n", type, partials,
             join(std::vector(is_ordered ? static_cast<std::size_t>(team_.steps) : 1, identity)));
    parts.step_start += text("{} {};\n", names_.terms_of(reduction), terms);
    loop.add(text("{}[element] = element < count ? {} : {};\n", terms,
                  names_[reduction.operands[0]], identity));
    parts.step_end +=
        is_ordered ? text("{}[step] = {}.combined();\n", partials, terms)
                   : text("{0}[0] = {1}::of({0}[0], {2}.combined());\n", partials, combine, terms);

    std::string result =
        text("{}<{}>({}, lanes, {})", names_.use("reduce_along_x"), combine, partials, identity);
    // Add the identity, +0, so that a sum of negative zeros is +0 whether or not the row was
    // padded.
    if (is_ordered) result = text("{} + {}", result, identity);
    if (team_.blocks == 1) {
      parts.block_end += names_.define(ref, result);
      return;
    }
    const std::string results = names_.fresh(names_[ref] + "_blocks");
    const std::int64_t room = divide_up(team_.blocks, team_.warps) * team_.warps;
    draft_.shared.add(type, results,
                      std::max<std::int64_t>(team_.height, 1) * room * bytes_of(reduction.type));
    const std::string of_row = text("{} + {} * threadIdx.y", results, room);
    parts.block_end +=
        text("{0}[0] = {1};\nif (lane == 0) ({2})[block] = {0}[0];\n", partials, result, of_row);
    parts.row_end +=
        names_.define(ref, text("{}<{}, {}>({}, width, {})", names_.use("reduce_blocks"), combine,
                                team_.blocks, of_row, identity));
  }

  /// Returns `step`, followed by the code that sums its terms down the rows.
  std::string sum_down(const std::string& step) {
    Slots slots{{"height", text("{}", team_.height)}, {"totals", print_stores(totals_, draft_)}};
    std::string declarations;
    std::string hand_over;
    for (const Total& total : totals_) {
      declarations += text("auto {} = {};\n", total.terms, total.identity);
      if (!is_always_busy()) {
        hand_over += text("if (!busy) {} = {};\n", total.terms, total.identity);
      }
      const std::string others = names_.fresh(names_[total.ref] + "_others");
      draft_.shared.add(total.type, others, (team_.height - 1) * threads_along() * total.bytes);
      hand_over += text("{}({}, owner, {});\n", names_.use("hand_over"), others, total.terms);
      slots["take_over"] +=
          text("{0} = take_over<{1}>({2}, {0});\n", total.terms, team_.height, others) +
          pending_.carry(total, "step * blockDim.x + threadIdx.x", text("step / {}", team_.height));
    }
    slots["hand_over"] = "__syncthreads();\n" + hand_over + "__syncthreads();\n";
    return declarations + step + fill("cuda/sum_down.cu", slots);
  }

  Draft draft_;
  const Kernel& kernel_;
  Spelling& names_;
  std::vector<Total> totals_;
  RowTeam team_;
  PendingSums pending_;
  std::vector<Pass> passes_;
  std::map<Ref, std::string> held_;  ///< For each held value, its current element.
};

}  // namespace

std::string print_rows(Draft draft) { return RowsText(std::move(draft)).print(); }

}  // namespace dropjit::jit::cuda
