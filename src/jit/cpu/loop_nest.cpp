#include "jit/cpu/loop_nest.hpp"

#include <algorithm>

#include "jit/cpu/held.hpp"
#include "jit/cpu/transposes.hpp"

namespace dropjit::jit::cpu {

LoopNest choose_loops(const Kernel& kernel, const Processor& processor) {
  const int lanes = processor.lanes;
  const bool fills_counters = kernel.tile && kernel.tile->rows >= processor.counters;
  LoopNest nest{.lanes = lanes,
                .group_rows = fills_counters ? processor.counters : lanes,
                .passes = passes(kernel, Holding::results)};
  if (!all_of(kernel, Op::keep_down).empty()) {
    nest.group_rows = rows_drawn_down;
  } else if (has_transposes(kernel) && may_have_rows(kernel, cache_line_rows)) {
    // With long rows, a taller group would not stay in the cache.
    nest.group_rows =
        kernel.widest > short_row ? cache_line_rows : std::max(nest.group_rows, cache_line_rows);
  }

  const bool bands_pay = kernel.reduced == Reduced::columns && kernel.widest <= short_row &&
                         may_have_rows(kernel, lanes / 4);
  constexpr std::int64_t max_band_bytes = std::int64_t{64} << 10;
  if (bands_pay && HeldRows(kernel, lanes).bytes(nest.passes) <= max_band_bytes) {
    nest.band_rows = lanes;
  } else if (HeldRows(kernel, 1).bytes(nest.passes) > max_room_bytes) {
    nest.passes = passes(kernel, Holding::nothing);
  }
  return nest;
}

int vectors_in_flight(const Kernel& kernel, const Pass& pass, int lanes) {
  std::vector<int> depth(kernel.instructions.size());
  int longest = 0;
  for (const Ref ref : pass.instructions) {
    if (kernel[ref].op == Op::philox) return 1;
    for (const Ref operand : kernel[ref].operands)
      depth[ref] = std::max(depth[ref], depth[operand] + 1);
    longest = std::max(longest, depth[ref]);
  }
  constexpr int long_chain = 12;
  constexpr std::size_t max_instructions = 400;  // Bounds the compile time.
  // With one vector a step, a short row would spend as long on loop overhead as on its work.
  const bool is_short = kernel.tile && kernel.widest <= short_row;
  const bool folds =
      std::ranges::any_of(pass.reductions, [&](Ref ref) { return is_maximum(kernel[ref]); });
  int vectors = longest >= long_chain || is_short || folds ? 4 : 1;
  while (vectors > 1 && (vectors * pass.instructions.size() > max_instructions ||
                         (kernel.tile && std::int64_t{vectors} * lanes > kernel.widest))) {
    vectors /= 2;
  }
  // The ragged end is slower, since it takes one masked register at a time. So use narrower steps
  // if they leave less of a short row to it.
  if (is_short && vectors == 4 && kernel.widest / lanes % 4 >= 2) vectors = 2;
  return vectors;
}

}  // namespace dropjit::jit::cpu
