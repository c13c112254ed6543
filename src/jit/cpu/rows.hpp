#pragma once

// Prints the loop over a range of rows.
//
// A short row would spend most of its time waiting for its reductions, and for the divisions and
// roots after them. So such rows go in squads: each pass takes as many rows as a vector has lanes,
// and that work is then done for all of them at once.

#include "jit/cpu/sweeps.hpp"

namespace dropjit::jit::cpu {

/// The rows in each of the kernel's squads, or 1 if it has none.
int squad_rows(const Kernel& kernel, int lanes);

class Rows {
 public:
  Rows(const Kernel& kernel, int squad_rows, const Draws& draws, const Sweeps& sweeps);

  void allocate(Block& launch) const;
  /// With `in_group`, the rows are those of the group at %group.
  void print(Block& outer, const Range& rows, bool in_group) const;

 private:
  /// The values of row rate that `roots` need. With `to_shared`, not what the shared ones need.
  std::vector<Ref> needs(const std::vector<Ref>& roots, bool to_shared) const;
  std::vector<Ref> roots_of(std::size_t index) const;
  void start_row(Block& row, bool in_group) const;
  std::string one_by_one(const Block& outer, const Range& rows, bool in_group) const;
  std::string in_squads(const Block& outer, const Range& rows, bool in_group) const;
  void squad_pass(Block& squad, std::size_t index, bool in_group) const;
  std::string shared(Ref ref) const;
  void share(Block& squad, Ref ref) const;
  void take_share(Block& row, Ref ref) const;

  const Kernel& kernel_;
  int squad_rows_;
  const Draws& draws_;
  const Sweeps& sweeps_;
  std::set<Ref> shared_;  ///< What a squad computes for all its rows, and one of them then reads.
};

}  // namespace dropjit::jit::cpu
