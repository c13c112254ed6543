#include "jit/cuda/geometry.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "jit/text.hpp"

namespace dropjit::jit::cuda {
namespace {

/// The columns that a thread takes in one step: one Philox block.
constexpr std::int64_t run = virtual_lanes.run;
/// Blocks are no larger than they need be, so that the last wave of them is short.
constexpr std::int64_t usual_threads = 128;
/// CUDA's limit on a block's z.
constexpr std::int64_t max_teams = 64;
/// A thread derives its member's key once, so it should take a few steps with it.
constexpr std::int64_t max_steps = 4;
/// About as many threads as a large GPU runs at once. Less work than that is spread, not stacked.
constexpr std::int64_t resident_threads = std::int64_t{1} << 18;

std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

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
        std::max(usual_threads / virtual_lanes.used_by(rows), column_granule / run);
    return {.rows = block_terms, .columns = std::min(columns, across * run)};
  }
  if (space.reduced == Reduced::columns) {
    const bool is_wide = space.whole_rows && columns > block_terms;
    return {.rows = is_wide ? 1 : std::min(rows, usual_threads / virtual_lanes.used_by(columns)),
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

Geometry choose_geometry(std::string_view program, const Step& step) {
  const std::int64_t rows = std::min(step.tile.rows, step.space.rows);
  const std::int64_t columns = std::min(step.tile.columns, step.space.columns);
  const Reduced reduced = step.space.reduced;
  // Its warps meet at barriers, so it has a block to itself.
  const bool is_wide = reduced == Reduced::columns && columns > block_terms;
  std::int64_t across = 0;
  std::int64_t down = 1;
  if (reduced == Reduced::rows) {
    down = virtual_lanes.used_by(rows);
    across = threads_for(divide_up(columns, run), max_threads / down);
    if (across * run < columns) fail<Error>("CUDA: a tile of {} columns is too wide", columns);
  } else if (is_wide) {
    across =
        std::min<std::int64_t>(divide_up(columns, block_terms) * virtual_lanes.count, max_threads);
  } else {
    across = reduced == Reduced::columns ? virtual_lanes.used_by(columns)
                                         : threads_across(rows, columns);
    // Totals take the rows in order.
    if (step.space.totals == 0) down = threads_for(rows, usual_threads / across);
  }
  const std::int64_t teams = std::clamp<std::int64_t>(
      usual_threads / (across * down), 1, is_wide ? 1 : std::min(max_teams, step.tiles));
  const std::int64_t blocks = divide_up(step.tiles, teams);
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    fail("{}: {} blocks are more than a CUDA grid holds", program, blocks);
  }
  return {.blocks = static_cast<unsigned>(blocks),
          .across = static_cast<unsigned>(across),
          .down = static_cast<unsigned>(down),
          .teams = static_cast<unsigned>(teams)};
}

}  // namespace dropjit::jit::cuda
