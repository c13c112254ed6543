#pragma once

// Prints reductions along a row: templates/llvm/reductions.ll, which also gives their order.

#include "jit/cpu/arithmetic.hpp"
#include "jit/cpu/loop_nest.hpp"

namespace dropjit::jit::cpu {

/// The count is the same along either axis and at any vector width, so that neither changes a
/// result's bits. reductions.ll#halve assumes this number.
inline constexpr int accumulators_per_block = 16;

/// Prints the steps of one `reduce` instruction.
class RowReduction {
 public:
  RowReduction(const Kernel& kernel, Ref ref, const LoopNest& nest);

  void allocate(const Scope& launch) const;
  void start_block(const Scope& row) const;
  void accumulate(Scope& vector) const;
  /// Finishes a block that is the whole row. In a band, it leaves the rest to `finish_band`.
  void finish_only_block(const Scope& row) const;
  /// Defines the result, with a row in each lane.
  void finish_band(const Scope& band) const;

  /// These three are for a row of several blocks. `block` names the current block's first column.
  void start_row(const Scope& row) const;
  void finish_block(const Scope& row, const std::string& block) const;
  void finish_row(const Scope& row) const;

 private:
  /// How many vectors the accumulators fill: one or two.
  int vectors() const { return accumulators_per_block / lanes_; }
  void for_each_vector(const Scope& scope, std::string_view part) const;
  void halve_band(const Scope& band, std::vector<std::string> rows) const;

  const Instruction& instruction_;
  std::string name_;
  int lanes_;
  bool in_band_;
  std::vector<Slot> slots_;  ///< The slots that all of this reduction's templates share.
};

}  // namespace dropjit::jit::cpu
