#pragma once

// Prints prefetches. The processor's own prefetcher rests while Philox or a later pass runs, and
// stops at each page, which leaves memory idle.

#include "jit/cpu/memory.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cpu {

class Prefetches {
 public:
  /// Each pass takes `squad_rows` rows before the next begins.
  Prefetches(const Kernel& kernel, const std::vector<Pass>& passes, int squad_rows);

  /// Finds the row to fetch from.
  void start_row(Block& row) const;
  /// Prints those of a vector block in pass `index`.
  void print(Block& block, std::size_t index, const Cursor& cursor) const;

 private:
  struct Stream {
    std::size_t buffer;
    Ref start;
    std::size_t pass;
  };

  const Kernel& kernel_;
  std::int64_t rows_ahead_ = 0;  ///< If 0, they look further along the same row.
  std::vector<Stream> streams_;
};

}  // namespace dropjit::jit::cpu
