#pragma once

// Prints prefetches. The processor's own prefetcher rests while Philox or a later pass runs, and
// stops at each page, which leaves memory idle.

#include "jit/cpu/memory.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cpu {

class Prefetches {
 public:
  Prefetches(const Kernel& kernel, const std::vector<Pass>& passes);

  /// How many rows ahead they look. If 0, they look further along the same row.
  std::int64_t rows_ahead() const { return rows_ahead_; }
  /// The starts of the runs, which a block tagged ".ahead" must define for that row.
  std::vector<Ref> starts() const;
  /// Prints those of a vector block in pass `index`.
  void print(Block& block, std::size_t index, const Cursor& cursor) const;

 private:
  struct Stream {
    std::size_t buffer;
    Ref start;
    std::size_t pass;
  };

  const Kernel& kernel_;
  std::int64_t rows_ahead_ = 0;
  std::vector<Stream> streams_;
};

}  // namespace dropjit::jit::cpu
