#pragma once

// Prints the loops along a row. For each pass those are, from the outside in, its blocks of terms,
// its strips of mask and its vectors. Those that it has no use for are left out.

#include "jit/cpu/draws.hpp"
#include "jit/cpu/held.hpp"
#include "jit/cpu/prefetches.hpp"
#include "jit/cpu/reductions.hpp"
#include "jit/cpu/transposes.hpp"

namespace dropjit::jit::cpu {

/// The columns or rows from one scalar to another.
struct Range {
  std::string begin;
  std::string end;
};

class Sweeps {
 public:
  /// Each pass takes `squad_rows` rows before the next begins.
  Sweeps(const Kernel& kernel, int lanes, int squad_rows, const Draws& draws,
         const Transposes& transposes);

  const std::vector<Pass>& passes() const { return passes_; }
  /// What tells the values of one pass from those of another.
  std::string tag(std::size_t index) const;
  std::vector<RowReduction> reductions(std::size_t index) const;

  void allocate(Block& launch) const;
  void start_totals(Block& tile) const;
  void finish_totals(Block& tile) const;
  void start_row(Block& row) const { prefetches_.start_row(row); }
  void sweep(Block& row, std::size_t index) const;
  void print_stores(Block& block, const std::vector<Store>& stores, std::string_view label,
                    const Cursor& cursor) const;

 private:
  Range columns(const Block& block) const;
  void for_totals(Block& tile, const std::string& name,
                  const std::function<void(Block&, const Cursor&)>& body) const;
  void strips(Block& block, std::size_t index, const Range& range) const;
  void vectors(Block& block, std::size_t index, const Range& range, std::int64_t granule) const;
  void elements(Block& block, std::size_t index, const Cursor& cursor,
                const std::string& strip) const;
  void print_pass(Block& block, const Pass& pass, const Cursor& cursor,
                  const std::string& strip) const;

  const Kernel& kernel_;
  int lanes_;
  bool in_squads_;
  const Draws& draws_;
  const Transposes& transposes_;
  HeldRows held_;
  std::vector<Pass> passes_;
  Pass finishing_;
  Totals totals_;
  Prefetches prefetches_;
};

}  // namespace dropjit::jit::cpu
