#include "jit/cuda/geometry.hpp"

#include <algorithm>
#include <bit>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

/// The usual size of a block. Blocks are kept small, so that a grid's last wave is short.
constexpr std::int64_t usual_threads = 128;
/// CUDA's limit on a block's z.
constexpr std::int64_t max_teams = 64;
/// The most steps for a thread. Taking several spreads the cost of deriving its member's key.
constexpr std::int64_t max_steps = 4;
/// About as many threads as a large GPU runs at once. A thread takes several steps only if that
/// leaves at least this many threads.
constexpr std::int64_t resident_threads = std::int64_t{1} << 18;
/// The multiprocessors of an H100. A grid with fewer blocks leaves some of them idle.
constexpr std::int64_t processors = 132;
/// A reduction's blocks are made larger only while at least this many remain.
constexpr std::int64_t enough_blocks = 256;
/// With fewer elements, spreading the work over the GPU saves less time than an extra launch costs.
constexpr std::int64_t worth_spreading = std::int64_t{1} << 18;
/// The longest row for which one kernel both reduces along the rows and sums down them.
constexpr std::int64_t widest_with_totals = 32 * block_terms;

std::int64_t power_of_two_below(std::int64_t count) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(count)));
}

/// The smallest power of two that is at least `count`, unless that is above `limit`.
std::int64_t threads_for(std::int64_t count, std::int64_t limit) {
  return static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(count, 1, limit))));
}

/// The threads along a row of a pointwise tile. It picks a narrower team if that leaves fewer
/// threads idle: 96 runs take three steps of 32 threads, and not one step of 128.
std::int64_t threads_across(std::int64_t rows, std::int64_t columns) {
  const std::int64_t runs = divide_up(columns, run);
  std::int64_t across = threads_for(runs, usual_threads);
  const auto slots = [&](std::int64_t threads) { return divide_up(runs, threads) * threads; };
  for (std::int64_t fewer = across / 2; fewer >= warp && rows > 1; fewer /= 2) {
    if (slots(fewer) < slots(across)) across = fewer;
  }
  return across;
}

std::int64_t steps_for(std::int64_t threads) {
  return std::clamp<std::int64_t>(threads / resident_threads, 1, max_steps);
}

/// The threads along a row of `columns`.
std::int64_t threads_along(const RowTeam& team, std::int64_t columns) {
  if (team.blocks > 1) return warp * std::min(team.warps, divide_up(columns, block_terms));
  return team.lanes > 0 ? team.lanes : threads_for(divide_up(columns, run), warp);
}

Tile tile_of_rows(const Space& space) {
  const std::int64_t columns = std::min(space.columns, space.whole_rows ? widest_row : space.block);
  const std::int64_t across = threads_along(RowTeam(columns, space.rows, false), columns);
  const std::int64_t down = across > warp ? 1 : usual_threads / across;
  return {.rows = down * steps_for(space.batch * space.rows * across), .columns = columns};
}

Tile pointwise_tile(const Space& space) {
  constexpr std::int64_t worth_staging = 16;
  if (space.transposed > 0 && std::min(space.rows, space.columns) >= worth_staging) {
    return staged_tile;
  }
  const std::int64_t runs = divide_up(space.columns, run);
  const std::int64_t capacity = usual_threads * steps_for(space.batch * space.rows * runs);
  // Threads on neighbouring rows then share the memory sectors that their gathers read.
  if (space.transposed > 0 && space.columns > column_granule) {
    const std::int64_t rows = threads_for(space.rows, worth_staging);
    return {.rows = rows, .columns = std::min(capacity / rows * run, widest_transposed)};
  }
  if (runs >= capacity) return {.rows = 1, .columns = capacity * run};
  const std::int64_t down = usual_threads / threads_across(space.rows, space.columns);
  return {.rows = divide_up(capacity / runs, down) * down, .columns = space.columns};
}

std::array<unsigned, 3> as_block(std::int64_t across, std::int64_t down, std::int64_t teams) {
  return {static_cast<unsigned>(across), static_cast<unsigned>(down), static_cast<unsigned>(teams)};
}

/// A block with enough `across` by `down` teams to reach the usual size. It then has whole warps.
std::array<unsigned, 3> in_teams(std::int64_t across, std::int64_t down) {
  return as_block(across, down,
                  std::clamp<std::int64_t>(usual_threads / (across * down), 1, max_teams));
}

}  // namespace

RowTeam::RowTeam(std::int64_t widest, std::optional<std::int64_t> rows, bool has_totals)
    : blocks(divide_up(has_totals ? std::min(widest, widest_with_totals) : widest, block_terms)) {
  const std::int64_t runs = divide_up(std::min(widest, block_terms), run);
  // With fewer lanes, each lane takes more steps, which spreads the cost of the work that is done
  // once a row. But at least eight lanes should read neighbouring memory.
  if (rows || has_totals || blocks > 1) {
    lanes = std::max(threads_for(divide_up(runs, max_steps), warp), threads_for(runs, 8));
  }
  steps = divide_up(runs, lanes > 0 ? lanes : warp);
  warps = std::min(blocks, max_threads / warp);
  if (!has_totals) return;

  if (blocks > 4) warps = 2;
  lanes = std::max<std::int64_t>(lanes, 2);
  // A generic kernel knows only a bound on the row's length, and must arrive at the same height as
  // a specialised one.
  if (widest <= short_row) {
    height = 16;  // Each row has up to 8 lanes.
  } else if (blocks == 1 || takes_turns()) {
    height = 4;  // Each row has one or two warps.
  } else {
    height = 2;  // Each row has up to four warps.
  }
  if (rows) height = std::min(height, std::max(threads_for(*rows, height), warp / lanes));
}

std::int64_t threads_down(std::int64_t rows) {
  return threads_for(divide_up(rows, max_steps), block_terms / most_trips_of_columns);
}

Tile choose_tile(const Space& space) {
  if (space.reduced == Reduced::none) return pointwise_tile(space);
  if (space.reduced == Reduced::columns) return tile_of_rows(space);
  const std::int64_t down = threads_down(std::min(space.rows, space.block));
  return {.rows = space.block,
          .columns = std::clamp(usual_threads / down * run, column_granule, widest_transposed)};
}

std::array<unsigned, 3> choose_threads(const Tiling& tiling) {
  const std::int64_t rows = std::min(tiling.tile.rows, tiling.space.rows);
  const std::int64_t columns = std::min(tiling.tile.columns, tiling.space.columns);
  if (tiling.space.reduced == Reduced::rows) {
    return in_teams(threads_for(divide_up(columns, run), max_threads), threads_down(rows));
  }
  if (tiling.space.reduced == Reduced::none) {
    const std::int64_t across = threads_across(rows, columns);
    const std::int64_t down = threads_for(rows, usual_threads / across);
    return tiling.tile.is_staged ? as_block(across, down, 1) : in_teams(across, down);
  }
  const RowTeam team(tiling.widest, tiling.generic ? std::nullopt : std::optional(rows),
                     tiling.space.totals > 0);
  const std::int64_t across = threads_along(team, columns);
  // The threads of such a team synchronise at barriers, so the team gets a block to itself.
  if (team.height > 0 || team.blocks > 1) {
    return as_block(across, std::max<std::int64_t>(team.height, 1), 1);
  }
  // Teams that share a warp shuffle together, so their tiles must be equally high.
  const std::int64_t down = usual_threads / across;
  return in_teams(across, rows < tiling.space.rows ? down : threads_for(rows, down));
}

std::int64_t choose_block(const Round& round) {
  if (round.row == 0) {
    if (round.is_contiguous || round.elements < worth_spreading) return block_terms;
    const std::int64_t terms = round.elements / enough_blocks / column_granule;
    // Each doubling of a thread's trips costs more registers, and more moves between registers.
    return std::clamp(power_of_two_below(terms), column_granule, block_terms / 4);
  }
  if (round.row > widest_with_totals) return 1;
  const RowTeam team(round.row, round.terms, true);
  const std::int64_t sums = round.elements / round.row / round.terms;
  const auto blocks_with = [&](std::int64_t rows) { return sums * divide_up(round.terms, rows); };
  const bool spreads = round.elements >= worth_spreading;
  if (spreads && blocks_with(team.height) < processors) return 1;
  std::int64_t rows = team.height * (team.takes_turns() ? 1 : most_trips_of_rows);
  while (spreads && rows > team.height && blocks_with(rows) < enough_blocks) rows /= 2;
  return rows;
}

bool has_too_few(std::int64_t rows, std::int64_t columns) {
  return rows < processors && rows * columns >= 2 * worth_spreading;
}

}  // namespace dropjit::jit::cuda
