#pragma once

// Prints runs of the mask stream. Philox runs across the vector lanes and leaves one bit an element
// on the stack, which the element loop then reads. The lanes are the blocks of a strip of one row,
// or, where rows are too short to fill them, the rows of a group.

#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

class Draws {
 public:
  Draws(const Kernel& kernel, const Processor& processor, int group_rows);

  /// Whether the `keep_run` instruction `ref` is drawn for a group of rows, and not for a strip.
  bool is_grouped(Ref ref) const;
  /// The most columns that a strip with these draws may have.
  std::int64_t strip_columns(const std::vector<Ref>& draws) const;

  void allocate(Block& block) const;
  /// Draws the bits of the columns from `begin` to `end`.
  void draw_strip(Block& block, Ref ref, const std::string& begin, const std::string& end) const;
  /// Draws the tile's columns, in a block whose lanes are the rows from %group on.
  void draw_group(Block& block, Ref ref) const;
  /// Defines `ref` in a vector block that lies in the strip at `strip`.
  void read(Block& block, Ref ref, const Cursor& cursor, const std::string& strip) const;

 private:
  std::string bits(Ref ref) const;
  /// Whether every row is known to start on a Philox block.
  bool is_aligned(Ref ref) const;
  /// The most blocks that a row of a tile touches.
  std::int64_t blocks(Ref ref) const;

  const Kernel& kernel_;
  int counters_;
  int group_rows_;
};

}  // namespace dropjit::jit::cpu
