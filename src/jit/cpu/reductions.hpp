#pragma once

// Prints reductions. Term `i` of a block goes to virtual lane `i % 16`, each lane combines its
// terms in order, and the lanes are then halved: 0 with 8, 1 with 9 and so on. That holds along
// either axis and at any vector width, so neither changes a bit.

#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

inline constexpr int accumulators_per_block = 16;

/// One `reduce` instruction. Its lanes are variables, which end up in registers.
class RowReduction {
 public:
  RowReduction(const Kernel& kernel, Ref ref, int lanes);

  void allocate(Block& block) const;
  /// These two are for a row of several blocks, whose results are terms in their turn.
  void start_row(Block& block) const;
  void finish_row(Block& block) const;
  void start_block(Block& block) const;
  /// Combines a vector block's terms.
  void accumulate(Block& block, const Cursor& cursor) const;
  /// `first` is the block's first column, or empty if the block is the whole row.
  void finish_block(Block& block, const std::string& first) const;

  /// In a squad, each row leaves its lanes behind. They are then halved for all rows at once, in a
  /// block that has a lane for each.
  void allocate_squad(Block& block) const;
  void leave_lanes(Block& row) const;
  void finish_squad(Block& squad) const;

 private:
  /// The variable for the lanes from `part` vectors on.
  std::string lanes(int part) const;
  std::string identity(const Block& block) const;
  /// Defines `result` from the vectors at `pointers`.
  void halve(Block& block, const std::string& result,
             const std::vector<std::string>& pointers) const;

  const Instruction& instruction_;
  std::string name_;
  int lanes_;
  int parts_;
};

/// The widest tile for so many totals. Their lanes are on the stack.
std::int64_t total_columns(std::size_t totals);

/// The `total` instructions of a kernel whose tiles are whole blocks of rows.
class Totals {
 public:
  explicit Totals(const Kernel& kernel);

  /// What their lanes take of %scratch, if they are too many for the stack.
  std::size_t scratch_bytes() const;
  void allocate(Block& block) const;
  void clear(Block& block, int lanes) const;
  /// Combines a vector block's terms.
  void accumulate(Block& block, const Cursor& cursor) const;
  /// Defines the finished `total` for a vector of columns.
  void finish(Block& block, Ref total, const Cursor& cursor) const;

 private:
  std::string lanes_of(Ref total) const;
  std::size_t bytes_of(Ref total) const;

  const Kernel& kernel_;
  std::vector<Ref> totals_;
  int lanes_ = accumulators_per_block;  ///< Those that can get a term.
  std::int64_t width_ = 0;              ///< The accumulators in each.
};

/// Where a tile is one virtual lane: sets what `store` writes to the identity, or combines a vector
/// block's terms with it. `name` is for temporaries.
void clear_in_place(Block& block, const Kernel& kernel, const Store& store, const std::string& name,
                    const Cursor& cursor);
void accumulate_in_place(Block& block, const Kernel& kernel, const Store& store,
                         const std::string& name, const Cursor& cursor);

}  // namespace dropjit::jit::cpu
