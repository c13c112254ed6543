#pragma once

// Prints the values that one pass holds for a later one: templates/llvm/held.ll.

#include "jit/cpu/room.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cpu {

class HeldRows {
 public:
  /// Each pass takes `rows` rows before the next begins.
  HeldRows(const Kernel& kernel, int rows) : kernel_(kernel), rows_(rows) {}

  /// Of all that `passes` hold.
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
