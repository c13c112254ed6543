#pragma once

// Prints runs of the mask stream. A row is walked in strips. For each, Philox first runs across the
// vector lanes and leaves one bit an element on the stack, which the element loop then reads.

#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

class Draws {
 public:
  Draws(const Kernel& kernel, const Target& target);

  std::int64_t strip_columns() const;
  void allocate(Block& block) const;
  /// Draws the bits of the columns from %strip to %strip_end.
  void draw(Block& block, Helpers& helpers) const;
  /// Defines the `keep_run` instruction `ref` in a vector block.
  void read(Block& block, Ref ref, const Cursor& cursor) const;

 private:
  std::string prefix(Ref ref) const;
  /// Whether every row is known to start on a Philox block.
  bool is_aligned(Ref ref) const;
  bool all_aligned() const;

  const Kernel& kernel_;
  std::vector<Ref> draws_;
  int counters_;  ///< Philox blocks in flight.
};

}  // namespace dropjit::jit::cpu
