#pragma once

// Prints the loops along a row: templates/llvm/passes.ll.

#include "jit/cpu/draws.hpp"
#include "jit/cpu/held.hpp"
#include "jit/cpu/prefetches.hpp"
#include "jit/cpu/totals.hpp"
#include "jit/cpu/transposes.hpp"

namespace dropjit::jit::cpu {

/// The printers of a kernel's features. Several of its loops call on each, and one that the kernel
/// has no use for prints nothing.
struct Features {
  Features(const Kernel& kernel, const Processor& processor);

  bool need_groups() const { return draws.need_groups() || transposes.need_groups(); }

  LoopNest nest;
  Draws draws;
  Transposes transposes;
  Totals totals;
  HeldRows held;
  Prefetches prefetches;
};

/// The loops of one pass.
class PassLoops {
 public:
  PassLoops(const Kernel& kernel, const Features& features, std::size_t index);

  /// Tells the values of this pass from those of the others.
  const std::string& tag() const { return tag_; }

  void allocate(const Scope& launch) const;
  void print(const Scope& row) const;
  /// Defines the pass's reductions, after every row of a band has been through it.
  void finish_band(const Scope& band) const;

 private:
  /// A slot that has each reduction take `step`.
  template <class Step, class... Arguments>
  Lines each_reduction(Step step, Arguments&... arguments) const {
    return [this, step, &arguments...] {
      for (const RowReduction& reduction : reductions_) (reduction.*step)(arguments...);
    };
  }

  void print_blocks(const Scope& row) const;
  void print_block(const Scope& row, const Range& columns, const Lines& finish) const;
  void print_strips(const Scope& row, const Range& columns) const;
  /// `columns.begin` is known to be a multiple of `granule`.
  void print_vectors(const Scope& row, const Range& columns, std::int64_t granule) const;
  void print_whole_vectors(const Scope& row, const Range& columns) const;
  void print_elements(Scope& vector, const std::string& strip) const;

  const Kernel& kernel_;
  const Features& features_;
  std::size_t index_;
  const Pass& pass_;
  std::string tag_;
  int whole_lanes_;  ///< The columns that one step takes, except in the ragged end.
  std::vector<RowReduction> reductions_;
};

/// Prints the instructions and the stores of `pass` for one vector. `strip` is the first column of
/// the strip that it lies in, if it reads any draws.
void print_work(Scope& vector, const Features& features, const Pass& pass,
                const std::string& strip = {});

}  // namespace dropjit::jit::cpu
