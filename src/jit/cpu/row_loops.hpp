#pragma once

// Prints the loop over a range of rows, and the values of row rate: templates/llvm/rows.ll.

#include "jit/cpu/pass_loops.hpp"

namespace dropjit::jit::cpu {

/// A half-open range of rows, whose bounds are scalars in the printed text.
struct RowRange {
  std::string begin;
  std::string end;
};

class RowLoops {
 public:
  RowLoops(const Kernel& kernel, const Printers& printers);

  void allocate(const Scope& launch, Room& room) const;
  void print(const Scope& outer, const RowRange& rows) const;

 private:
  /// The operands that pass `index` uses. An index one past the last pass gives the operands of the
  /// stores that are made once for each row.
  std::vector<Ref> operands_of(std::size_t index) const;
  /// The values of row rate that `roots` need, in order. With `in_band`, it leaves out those that
  /// are needed only to compute the band's values.
  std::vector<Ref> needs(const std::vector<Ref>& roots, bool in_band) const;

  void print_one_by_one(const Scope& outer, const RowRange& rows) const;
  void print_bands(const Scope& outer, const RowRange& rows) const;
  void print_rows_of_band(const Scope& band, std::size_t index) const;
  /// Prints those of `values` that become known just before pass `index`.
  void print_values(Scope& scope, const std::vector<Ref>& values, std::size_t index) const;
  void place_in_group(const Scope& row) const;
  void print_stores(Scope& row) const;
  std::vector<Slot> slots_of_band_value(const Scope& scope, Ref ref) const;

  const Kernel& kernel_;
  const Printers& printers_;
  std::vector<PassLoops> passes_;
  std::vector<Store> stores_;
  /// The values that depend on the rows' reductions. A band computes them for all its rows at once.
  std::set<Ref> band_values_;
};

}  // namespace dropjit::jit::cpu
