#pragma once

// Prints runs of the mask stream. A row is walked in strips. For each, Philox first runs across the
// vector lanes and leaves one bit an element on the stack, which the element loop then reads.

#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

/// The columns in a strip: few enough that drawing overlaps with the memory traffic around it.
inline constexpr std::int64_t strip_columns = 512;

class Draws {
 public:
  Draws(const Kernel& kernel, const Target& target);

  bool empty() const { return draws_.empty(); }
  void allocate(Block& block) const;
  /// Draws the bits of the columns from %strip to %strip_end.
  void draw(Block& block, Helpers& helpers) const;
  /// Defines the `keep_run` instruction `ref` in a vector block.
  void read(Block& block, Ref ref, const Cursor& cursor) const;

 private:
  std::string prefix(Ref ref) const;

  const Kernel& kernel_;
  std::vector<Ref> draws_;
  int counters_;  ///< Philox blocks in flight.
};

}  // namespace dropjit::jit::cpu
