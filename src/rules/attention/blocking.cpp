#include "rules/attention/blocking.hpp"

#include "jit/tensor/shapes.hpp"

namespace dropjit::rules::sdpa {
namespace {

using jit::divide_up;

/// AVX-512 has 32 vector registers. The other targets' registers hold only 16 vectors of 8 lanes.
bool is_wide(int lanes) { return lanes >= 16; }

/// The tile that covers `extent` elements in the least time, and is no wider than `widest`.
RegisterTile best_tile(std::int64_t extent, int lanes, std::int64_t element_bytes,
                       std::int64_t widest) {
  struct Choice {
    std::int64_t vectors, rows;
    double slowdown;  ///< A narrower tile loads more for each multiply-add.
  };
  const std::int64_t vector = std::int64_t{lanes} * 4 / element_bytes;
  const auto choices = is_wide(lanes) ? std::vector<Choice>{{4, 6, 1}, {2, 8, 1.05}, {1, 8, 1.5}}
                                      : std::vector<Choice>{{2, 6, 1}, {1, 8, 1.5}};
  RegisterTile best;
  double least = 0;
  for (const auto& [vectors, rows, slowdown] : choices) {
    const std::int64_t width = vectors * vector;
    // A transposition takes eight elements at a time.
    if (width < 8 || width > widest) continue;
    const double time = static_cast<double>(round_up(extent, width)) * slowdown;
    if (best.width != 0 && time >= least) continue;
    best = {width, rows};
    least = time;
  }
  return best;
}

/// If an array's pitch is a large power of two, the elements of one column map to only a few cache
/// sets. Padding each row by one cache line spreads them over all the sets.
std::int64_t spread_pitch(std::int64_t elements, std::int64_t element_bytes) {
  return elements * element_bytes % 512 == 0 ? elements + 64 / element_bytes : elements;
}

}  // namespace

Blocking::Blocking(const Extents& extents, int lanes, std::int64_t element_bytes, bool generic,
                   std::int64_t most_queries) {
  // A generic kernel's length is unknown, so assume one that leaves half a panel empty, as lengths
  // do on average.
  const std::int64_t length = generic ? 3 * full_block / 2 : extents.queries;
  const std::int64_t size = std::max(extents.key_size, extents.value_size);
  of_lines = best_tile(length, lanes, element_bytes, most_queries);
  of_rows = best_tile(size, lanes, element_bytes, full_block);
  queries = std::min(most_queries, round_up(length, of_lines.width));
  line_pitch = spread_pitch(queries, element_bytes);
  row_pitch = spread_pitch(round_up(size, of_rows.width), element_bytes);
  depth = round_up(size, 8);
  rows_are_padded = extents.key_size % of_rows.width + extents.value_size % of_rows.width != 0;
  counters = static_cast<int>(std::min<std::int64_t>(is_wide(lanes) ? 32 : 8, of_lines.width));
  copy_lanes = extents.key_size % lanes + extents.value_size % lanes == 0 ? lanes : 8;
}

std::int64_t blocks_in_span(std::int64_t blocks, std::int64_t heads, int threads) {
  // Four blocks amortise the cost of a copy into scratch, and still fit in the L2 cache. Each
  // thread should get several tiles, so that the threads finish together.
  constexpr std::int64_t most = 4;
  const std::int64_t spans =
      std::max(divide_up(blocks, most), divide_up(std::int64_t{4} * threads, heads));
  return divide_up(blocks, spans);
}

bool has_enough_groups(const Extents& extents, int threads) {
  // By groups, each group takes five matrix products on one thread. Split by queries and by keys it
  // takes seven, but all threads can share them.
  const std::int64_t blocks = divide_up(extents.keys, full_block);
  const std::int64_t groups = std::min<std::int64_t>(extents.groups, std::int64_t{8} * threads);
  return blocks == 1 || 5 * round_up(groups, threads) <= 7 * groups;
}

std::int64_t queries_within_budget(const Extents& extents, std::int64_t element_bytes,
                                   int threads) {
  constexpr std::int64_t budget = std::int64_t{64} << 20;
  constexpr std::int64_t fewest = 16;
  std::int64_t queries = full_block;
  while (queries > fewest && extents.keys > budget / (2 * queries * element_bytes * threads)) {
    queries /= 2;
  }
  return queries;
}

}  // namespace dropjit::rules::sdpa
