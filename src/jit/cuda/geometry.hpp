#pragma once

// How threads are laid over a kernel's iteration space.

#include "jit/emit/printer.hpp"

namespace dropjit::jit::cuda {

/// The most threads in a block of a fused kernel.
inline constexpr unsigned max_threads = 256;
inline constexpr std::int64_t warp = 32;
/// The columns that a thread takes in one step: one Philox block.
inline constexpr std::int64_t run = 8;

/// The size of a tile whose transposed tensors go through shared memory.
inline constexpr Tile staged_tile{.rows = 32, .columns = 64, .is_staged = true};

/// The most rows that a thread takes in turn, in a kernel that reduces only its rows.
inline constexpr std::int64_t most_trips_of_columns = 32;
/// The most rows that a thread takes in turn, in a kernel that reduces along both axes. There, each
/// doubling takes many registers.
inline constexpr std::int64_t most_trips_of_rows = 4;

/// How the threads share a row, in a kernel that reduces its columns. These numbers are compiled
/// into the kernel.
struct RowTeam {
  /// `widest` is `Kernel::widest`. `rows` bounds the height of a tile, and is empty for a generic
  /// kernel.
  RowTeam(std::int64_t widest, std::optional<std::int64_t> rows, bool has_totals);

  /// The threads of one warp that share a row, or 0 if the launch decides.
  std::int64_t lanes = 0;
  std::int64_t steps = 1;   ///< The runs that each thread takes from a block of columns.
  std::int64_t blocks = 1;  ///< The most blocks of columns in a row.
  std::int64_t warps = 1;   ///< The most warps that share those blocks.
  std::int64_t height = 0;  ///< With totals: the rows that a block of threads takes at once.

  /// Whether a warp may take several blocks in turn. It then cannot keep a row in its registers.
  bool takes_turns() const { return blocks > warps; }
};

/// How many threads share a tile's `rows` rows, in a kernel that reduces only its rows.
std::int64_t threads_down(std::int64_t rows);

/// These implement `Printer::tile`, `threads`, `block` and `has_too_few`.
Tile choose_tile(const Space& space);
std::array<unsigned, 3> choose_threads(const Tiling& tiling);
std::int64_t choose_block(const Round& round);
bool has_too_few(std::int64_t rows, std::int64_t columns);

}  // namespace dropjit::jit::cuda
