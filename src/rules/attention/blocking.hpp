#pragma once

// How attention is cut up on a CPU. Nothing here changes a result's bits.

#include "rules/attention/call.hpp"

namespace dropjit::rules::sdpa {

/// The most queries, and the most keys, in a block. The templates assume this number, and the bits
/// of a result depend on it.
inline constexpr std::int64_t full_block = 64;

/// The part of a matrix product that is held in registers.
struct RegisterTile {
  std::int64_t width = 0;  ///< In elements.
  std::int64_t rows = 0;
};

/// The sizes of a kernel's blocks, register tiles and scratch arrays. *Line*, *row* and *panel* are
/// defined in templates/llvm/attention/README.md.
struct Blocking {
  /// `lanes` is the number of floats in a vector. A `generic` blocking does not depend on the
  /// number of queries or keys.
  Blocking(const Extents& extents, int lanes, std::int64_t element_bytes, bool generic,
           std::int64_t most_queries = full_block);

  RegisterTile of_lines;
  RegisterTile of_rows;
  std::int64_t queries;     ///< The number of queries in a block.
  std::int64_t line_pitch;  ///< The elements from one line to the next.
  std::int64_t row_pitch;   ///< The elements from one row to the next.
  std::int64_t depth;       ///< The lines that hold a block of queries or of results.
  bool rows_are_padded;     ///< Whether a product runs past the end of a key or a value.
  int counters;             ///< How many queries draw their dropout masks at once.
  int copy_lanes;           ///< The elements that a copy takes at once.
};

constexpr std::int64_t round_up(std::int64_t count, std::int64_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// How many blocks one tile should take, if there are `heads` heads of `blocks` blocks each.
std::int64_t blocks_in_span(std::int64_t blocks, std::int64_t heads, int threads);

/// Whether backward is quicker with one tile for each group than as two kernels, by queries and by
/// keys.
bool has_enough_groups(const Extents& extents, int threads);

/// How many queries a block may have in backward by queries. There each thread keeps two lines for
/// every key, and all threads share one memory budget.
std::int64_t queries_within_budget(const Extents& extents, std::int64_t element_bytes, int threads);

}  // namespace dropjit::rules::sdpa
