#pragma once

// Prints the rows that one pass holds on the stack for a later one.

#include "jit/cpu/memory.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cpu {

class HeldRows {
 public:
  /// Each pass takes `rows` rows before the next begins.
  HeldRows(const Kernel& kernel, int rows) : kernel_(kernel), rows_(rows) {}

  /// Whether the stack has room for all that `passes` hold.
  bool fit(const std::vector<Pass>& passes) const;

  void allocate(Block& block, Ref ref) const;
  /// Keeps `ref` from a vector block, or defines it there from what was kept.
  void hold(Block& block, Ref ref, const Cursor& cursor) const;
  void recall(Block& block, Ref ref, const Cursor& cursor) const;

 private:
  std::int64_t row_bytes(Ref ref) const;
  std::string rows_of(Ref ref) const;
  std::string lanes_at(Block& block, Ref ref, const Cursor& cursor) const;

  const Kernel& kernel_;
  int rows_;
};

}  // namespace dropjit::jit::cpu
