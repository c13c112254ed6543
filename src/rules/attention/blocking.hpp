#pragma once

// How attention is cut up on a CPU. Nothing here changes a result's bits.

#include "rules/attention/call.hpp"

namespace dropjit::rules::sdpa {

/// The most queries, and the most keys, in a block. The templates rely on it, and so do the bits.
inline constexpr std::int64_t full_block = 64;

/// The part of a matrix product that is held in registers.
struct RegisterTile {
  std::int64_t width = 0;  ///< In elements.
  std::int64_t rows = 0;
};

/// The words here are those of templates/llvm/attention/README.md.
struct Blocking {
  /// `lanes` is the floats in a vector. A `generic` blocking does not depend on the lengths.
  Blocking(const Extents& extents, int lanes, std::int64_t element_bytes, bool generic,
           std::int64_t most_queries = full_block);

  RegisterTile of_lines;
  RegisterTile of_rows;
  std::int64_t queries;     ///< In a block.
  std::int64_t line_pitch;  ///< The elements from one line to the next.
  std::int64_t row_pitch;   ///< The elements from one row to the next.
  std::int64_t depth;       ///< The lines that hold a block of queries or of results.
  bool rows_are_padded;     ///< Whether a product runs past the end of a key or a value.
  int counters;             ///< The queries that draw at once.
  int copy_lanes;           ///< The elements that a copy takes at once.
};

constexpr std::int64_t round_up(std::int64_t count, std::int64_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

/// How many of a head's `blocks` one tile should take, if each of `heads` has so many.
std::int64_t blocks_in_span(std::int64_t blocks, std::int64_t heads, int threads);

/// Whether backward is quicker with a group to each tile than split by queries and by keys.
bool has_enough_groups(const Extents& extents, int threads);

/// The most queries in a block, if each thread keeps two lines for every key.
std::int64_t queries_within_budget(const Extents& extents, std::int64_t element_bytes, int threads);

}  // namespace dropjit::rules::sdpa
