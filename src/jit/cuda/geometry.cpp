#include "jit/cuda/geometry.hpp"

#include <algorithm>
#include <bit>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

/// The columns that a thread takes in one step: one Philox block.
constexpr std::int64_t run = accumulators.run;
/// Blocks are no larger than they need be, so that the last wave of them is short.
constexpr std::int64_t usual_threads = 128;
/// CUDA's limit on a block's z.
constexpr std::int64_t max_teams = 64;
/// A thread derives its member's key once, so it should take a few steps with it.
constexpr std::int64_t max_steps = 4;
/// About as many threads as a large GPU runs at once. Less work than that is spread, not stacked.
constexpr std::int64_t resident_threads = std::int64_t{1} << 18;

/// The smallest power of two that is at least `count`, unless that is above `limit`.
std::int64_t threads_for(std::int64_t count, std::int64_t limit) {
  return static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, 1, limit))));
}

/// Threads along a row of a pointwise tile. A narrower team is taken where it leaves fewer idle:
/// 96 runs are three steps of 32 threads, and not one of 128.
std::int64_t threads_across(std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t warp = 32;
  const std::int64_t runs = divide_up(columns, run);
  std::int64_t across = threads_for(runs, usual_threads);
  const auto slots = [&](std::int64_t threads) { return divide_up(runs, threads) * threads; };
  for (std::int64_t fewer = across / 2; fewer >= warp && rows > 1; fewer /= 2) {
    if (slots(fewer) < slots(across)) across = fewer;
  }
  return across;
}

}  // namespace

Tile choose_tile(const Space& space) {
  const std::int64_t rows = std::max<std::int64_t>(space.rows, 1);
  const std::int64_t columns = std::max<std::int64_t>(space.columns, 1);
  if (space.reduced == Reduced::rows) {
    const std::int64_t across =
        std::max(usual_threads / accumulators.used_by(rows), column_granule / run);
    return {.rows = block_terms, .columns = std::min(columns, across * run)};
  }
  if (space.reduced == Reduced::columns) {
    const bool is_wide = space.whole_rows && columns > block_terms;
    return {.rows = is_wide ? 1 : std::min(rows, usual_threads / accumulators.used_by(columns)),
            .columns = block_terms};
  }
  const std::int64_t runs = divide_up(columns, run);
  const std::int64_t steps =
      std::clamp<std::int64_t>(space.batch * rows * runs / resident_threads, 1, max_steps);
  const std::int64_t capacity = usual_threads * steps;
  // Threads that are neighbours along the rows then share the sectors that they gather.
  if (space.transposed > 0)
    return {.rows = capacity * run / column_granule, .columns = column_granule};
  if (runs >= capacity) return {.rows = 1, .columns = capacity * run};
  const std::int64_t down = usual_threads / threads_across(rows, columns);
  return {.rows = std::min(rows, divide_up(capacity / runs, down) * down), .columns = columns};
}

std::array<unsigned, 3> choose_threads(const Tiling& tiling) {
  const std::int64_t rows = std::min(tiling.tile.rows, tiling.space.rows);
  const std::int64_t columns = std::min(tiling.tile.columns, tiling.space.columns);
  const Reduced reduced = tiling.space.reduced;
  // Its warps meet at barriers, so it has a block to itself.
  const bool is_wide = reduced == Reduced::columns && columns > block_terms;
  std::int64_t across = 0;
  std::int64_t down = 1;
  if (reduced == Reduced::rows) {
    down = accumulators.used_by(rows);
    across = threads_for(divide_up(columns, run), max_threads / down);
    if (across * run < columns) fail<Error>("CUDA: a tile of {} columns is too wide", columns);
  } else if (is_wide) {
    across =
        std::min<std::int64_t>(divide_up(columns, block_terms) * accumulators.count, max_threads);
  } else {
    across =
        reduced == Reduced::columns ? accumulators.used_by(columns) : threads_across(rows, columns);
    // Totals take the rows in order.
    if (tiling.space.totals == 0) down = threads_for(rows, usual_threads / across);
  }
  const std::int64_t teams = std::clamp<std::int64_t>(
      usual_threads / (across * down), 1, is_wide ? 1 : std::min(max_teams, tiling.tiles));
  return {static_cast<unsigned>(across), static_cast<unsigned>(down), static_cast<unsigned>(teams)};
}

}  // namespace dropjit::jit::cuda
