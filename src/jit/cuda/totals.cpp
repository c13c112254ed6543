#include "jit/cuda/totals.hpp"

#include <bit>

#include "jit/cuda/geometry.hpp"

namespace dropjit::jit::cuda {

PendingSums::PendingSums(const std::vector<Total>& totals, std::int64_t trips, std::int64_t runs)
    : levels_(static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(trips - 1)))),
      runs_(runs) {
  constexpr std::int64_t most_shared_bytes = 32 << 10;
  std::int64_t needed = 0;
  for (const Total& total : totals) {
    bytes_ += std::max(total.bytes, run * 4);
    needed += shared_bytes(total);
  }
  is_shared_ = levels_ > 0 && needed <= most_shared_bytes;
}

std::int64_t PendingSums::shared_bytes(const Total& total) const {
  constexpr std::int64_t empty_level = 16;
  return (levels_ * total.bytes + empty_level) * runs_;
}

std::string PendingSums::declare(const Total& total, std::int64_t own_runs,
                                 SharedMemory& shared) const {
  const std::string type = text("Pending<{}, {}>", total.type, levels_);
  if (!is_shared_) return text("{} {}[{}];\n", type, total.pending, own_runs);
  shared.add(type, total.pending, shared_bytes(total));
  return {};
}

std::string PendingSums::carry(const Total& total, std::string_view in_block,
                               std::string_view in_thread) const {
  return text("{}[{}].carry(trip, is_last, {});\n", total.pending,
              is_shared_ ? in_block : in_thread, total.terms);
}

std::vector<Total> name_totals(const Kernel& kernel, Spelling& names) {
  std::vector<Total> totals;
  for (const Ref ref : all_of(kernel, Op::total)) {
    names.use("carry");
    const std::string type = names.terms_of(kernel[ref]);
    totals.push_back({.ref = ref,
                      .type = type,
                      .bytes = std::max(run * bytes_of(kernel[ref].type), std::int64_t{16}),
                      .identity = text("{}::all({})", type, names[kernel[ref].operands[1]]),
                      .terms = names.fresh(names[ref] + "_terms"),
                      .pending = names.fresh(names[ref] + "_pending")});
  }
  return totals;
}

void add_terms(RunLoop& loop, const std::vector<Total>& totals, const Draft& draft) {
  for (const Total& total : totals) {
    loop.add(
        text("{}[element] = {};\n", total.terms, draft.names[draft.kernel[total.ref].operands[0]]));
  }
}

std::string print_stores(const std::vector<Total>& totals, const Draft& draft) {
  AtHand sums;
  std::string lines;
  for (const Total& total : totals) {
    // Always add the identity, so that the sign of a sum of negative zeros does not depend on the
    // block size.
    lines += text("{0} = {0} + {1};\n", total.terms, total.identity);
    sums.values[total.ref] = total.terms + "[element]";
  }
  RunLoop loop(draft.kernel, draft.names);
  loop.add(total_pass(draft.kernel), sums);
  return lines + loop.print();
}

std::string print_columns(Draft draft) {
  auto& [kernel, names, shared, slots] = draft;
  const std::vector<Total> totals = name_totals(kernel, names);
  const std::int64_t trips = kernel.tile
                                 ? divide_up(kernel.tile->rows, threads_down(kernel.tile->rows))
                                 : most_trips_of_columns;
  const PendingSums pending(totals, trips, max_threads);
  // One exchange buffer serves all the totals in turn.
  const std::int64_t widest = std::ranges::max(totals, {}, &Total::bytes).bytes;
  shared.add("u8", "exchange", max_threads * widest);
  for (const Total& total : totals) {
    slots["start"] += text("auto {} = {};\n", total.terms, total.identity);
    slots["start"] += pending.declare(total, 1, shared);
    slots["carry"] += pending.carry(total, "thread", "0");
    slots["finish"] += text("{}(exchange, {});\n", names.use("reduce_along_y"), total.terms);
  }
  const std::vector<Pass> only = passes(kernel, Holding::nothing);
  RunLoop loop(kernel, names);
  loop.add(only[0]);
  add_terms(loop, totals, draft);
  slots["row"] = names.define(Rate::row) + print_aligned(kernel, only, names);
  slots["elements"] = loop.print_loads() + loop.print();
  slots["totals"] = print_stores(totals, draft);
  return fill("cuda/columns.cu", slots);
}

}  // namespace dropjit::jit::cuda
