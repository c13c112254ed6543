#include "jit/cuda/geometry.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "jit/text.hpp"

namespace dropjit::jit::cuda {
namespace {

/// The columns that a thread takes in one step: one Philox block.
constexpr std::int64_t run = 8;
/// Position r of a summed axis belongs to lane r / 8 % 32. A shorter axis leaves out lanes whose
/// sum would be +0, and so gives the same bits.
constexpr std::int64_t sum_lanes = 32;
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

std::int64_t lanes_for(std::int64_t extent) {
  return threads_for(divide_up(extent, run), sum_lanes);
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
  if (space.sum_axis == SumAxis::rows) {
    const std::int64_t across = std::max(usual_threads / lanes_for(rows), column_granule / run);
    return {.rows = sum_block, .columns = std::min(columns, across * run)};
  }
  if (space.sum_axis == SumAxis::columns) {
    return {.rows = std::min(rows, usual_threads / lanes_for(columns)), .columns = sum_block};
  }
  const std::int64_t runs = divide_up(columns, run);
  const std::int64_t steps =
      std::clamp<std::int64_t>(space.batch * rows * runs / resident_threads, 1, max_steps);
  const std::int64_t capacity = usual_threads * steps;
  // Threads that are neighbours along the rows then share the sectors that they gather.
  if (space.transposed) return {.rows = capacity * run / column_granule, .columns = column_granule};
  if (runs >= capacity) return {.rows = 1, .columns = capacity * run};
  const std::int64_t down = usual_threads / threads_across(rows, columns);
  return {.rows = std::min(rows, divide_up(capacity / runs, down) * down), .columns = columns};
}

Geometry choose_geometry(const Step& step) {
  const std::int64_t rows = std::min(step.tile.rows, step.space.rows);
  const std::int64_t columns = std::min(step.tile.columns, step.space.columns);
  std::int64_t across = 0;
  std::int64_t down = 0;
  if (step.space.sum_axis == SumAxis::rows) {
    down = lanes_for(rows);
    across = threads_for(divide_up(columns, run), max_threads / down);
    if (across * run < columns) fail<Error>("CUDA: a tile of {} columns is too wide", columns);
  } else {
    const bool summed = step.space.sum_axis == SumAxis::columns;
    across = summed ? lanes_for(columns) : threads_across(rows, columns);
    down = threads_for(rows, usual_threads / across);
  }
  const std::int64_t teams =
      std::clamp<std::int64_t>(usual_threads / (across * down), 1, std::min(max_teams, step.tiles));
  const std::int64_t blocks = divide_up(step.tiles, teams);
  if (blocks > std::numeric_limits<std::int32_t>::max()) {
    fail("{}: {} blocks are more than a CUDA grid holds", step.description.program, blocks);
  }
  return {.blocks = static_cast<unsigned>(blocks),
          .across = static_cast<unsigned>(across),
          .down = static_cast<unsigned>(down),
          .teams = static_cast<unsigned>(teams)};
}

}  // namespace dropjit::jit::cuda
