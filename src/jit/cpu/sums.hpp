#pragma once

// Prints sums. Term `i` of a tile goes to virtual lane `i % 16`, each lane adds its terms in order,
// and the lanes are then halved: 0 + 8, 1 + 9 and so on. That holds along either axis and at any
// vector width, so neither changes a bit.

#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

/// The widest tile for `sums` sums along the rows. Their lanes are on the stack.
std::int64_t summed_tile_columns(std::size_t sums);

class Sums {
 public:
  explicit Sums(const Kernel& kernel);

  void allocate(Block& block) const;
  void clear(Block& block) const;
  /// Adds a vector block's terms.
  void accumulate(Block& block, const Cursor& cursor) const;
  /// Defines the finished `sum`: for the row if it runs along the columns, else for a vector of
  /// them.
  void finish(Block& block, Ref sum, const Cursor& cursor) const;

 private:
  std::string lanes_of(Ref sum) const;

  const Kernel& kernel_;
  std::vector<Ref> sums_;
  bool along_rows_;
  int lanes_;           ///< The virtual lanes that can get a term. The rest would only add +0.
  std::int64_t width_;  ///< The accumulators in each.
};

}  // namespace dropjit::jit::cpu
