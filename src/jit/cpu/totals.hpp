#pragma once

// Prints reductions down the rows: templates/llvm/totals.ll.

#include "jit/cpu/reductions.hpp"
#include "jit/cpu/room.hpp"

namespace dropjit::jit::cpu {

/// The most columns that a tile with `totals` totals can have, if its accumulators are to fit on
/// the stack.
std::int64_t total_columns(std::size_t totals);

/// Prints the steps of all of a kernel's `total` instructions.
class Totals {
 public:
  Totals(const Kernel& kernel, int lanes);

  void allocate(const Scope& launch, Room& room) const;
  void clear(const Scope& tile) const;
  void accumulate(Scope& vector) const;
  /// Prints the loop that follows the tile's last row. `print_pass` prints its work for one vector,
  /// and calls `finish_one` for each total in it.
  void finish(const Scope& tile, const std::function<void(Scope&, const Pass&)>& print_pass) const;
  void finish_one(const Scope& vector, Ref total) const;

 private:
  std::int64_t bytes_of(Ref total) const;
  std::vector<Slot> slots_of(const Scope& scope, Ref total) const;
  void for_columns(const Scope& tile, const std::string& name, const std::string& purpose,
                   const std::function<void(Scope&)>& work) const;
  /// These two are for a kernel with `tile_is_accumulator`, whose tiles accumulate directly in
  /// their outputs.
  void clear_outputs(Scope& vector) const;
  void accumulate_in_outputs(Scope& vector) const;

  const Kernel& kernel_;
  int lanes_;
  Pass finishing_;
  std::vector<Ref> totals_;  ///< Empty if the tiles accumulate in their outputs.
  std::int64_t accumulators_ = accumulators_per_block;  ///< Fewer if a tile has fewer rows.
  std::int64_t width_ = 0;                              ///< The columns of each accumulator.
};

}  // namespace dropjit::jit::cpu
