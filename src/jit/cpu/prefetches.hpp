#pragma once

// Prints prefetches: templates/llvm/prefetches.ll.

#include "jit/cpu/streaming.hpp"

namespace dropjit::jit::cpu {

class Prefetches {
 public:
  Prefetches(const Kernel& kernel, const LoopNest& nest, const Streaming& streaming);

  /// Prints the code that finds where each stream starts in the row that will be prefetched.
  void find_row_ahead(const Scope& row) const;
  /// Prints the prefetches of a vector in pass number `pass`.
  void print(const Scope& vector, std::size_t pass) const;

 private:
  /// Consecutive elements that the kernel reads or writes.
  struct Stream {
    std::size_t buffer;
    Ref start;
    std::size_t pass;  ///< The pass that prefetches it.
  };

  const Kernel& kernel_;
  std::int64_t rows_ahead_ = 0;  ///< If 0, the prefetches look further along the same row.
  std::vector<Stream> streams_;
};

}  // namespace dropjit::jit::cpu
