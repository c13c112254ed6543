#pragma once

// Prints the buffers in which one pass over a row keeps expensive values for a later pass:
// templates/llvm/held.ll.

#include "jit/cpu/room.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cpu {

class HeldRows {
 public:
  /// `rows` is how many rows a pass takes before the next pass begins: a band's rows, or 1.
  HeldRows(const Kernel& kernel, int rows) : kernel_(kernel), rows_(rows) {}

  /// The total size of the buffers for the values that `passes` hold.
  std::int64_t bytes(const std::vector<Pass>& passes) const;

  void allocate(const Scope& launch, Room& room, const Pass& pass) const;
  /// Stores the values that `pass` holds.
  void hold(const Scope& vector, const Pass& pass) const;
  /// Defines the values that earlier passes have held for `pass`.
  void recall(const Scope& vector, const Pass& pass) const;

 private:
  std::int64_t row_bytes(Ref ref) const;
  std::string rows_of(Ref ref) const { return name_for(kernel_, ref, ".held_rows"); }
  void access(const Scope& vector, std::string_view part, Ref ref) const;

  const Kernel& kernel_;
  int rows_;
};

}  // namespace dropjit::jit::cpu
