#pragma once

// Prints the loops along a row: templates/llvm/passes.ll.

#include "jit/cpu/draws.hpp"
#include "jit/cpu/held.hpp"
#include "jit/cpu/prefetches.hpp"
#include "jit/cpu/totals.hpp"
#include "jit/cpu/transposes.hpp"

namespace dropjit::jit::cpu {

/// The printers that fill the slots of a kernel's loops. Each prints nothing if the kernel does not
/// need it.
struct Printers {
  Printers(const Kernel& kernel, const Processor& processor);

  bool need_groups() const { return draws.need_groups() || transposes.need_groups(); }

  LoopNest nest;
  Draws draws;
  Transposes transposes;
  Totals totals;
  HeldRows held;
  Streaming streaming;
  Prefetches prefetches;
};

/// The loops of one pass.
class PassLoops {
 public:
  PassLoops(const Kernel& kernel, const Printers& printers, std::size_t index);

  /// The suffix, such as ".pass2", that distinguishes this pass's names from other passes' names.
  const std::string& tag() const { return tag_; }

  void allocate(const Scope& launch, Room& room) const;
  void print(const Scope& row) const;
  /// Defines the pass's reductions, after every row of a band has been through it.
  void finish_band(const Scope& band) const;

 private:
  /// A slot that calls the member function `step` on each of the pass's reductions.
  template <class Step, class... Arguments>
  Lines each_reduction(Step step, Arguments&... arguments) const {
    return [this, step, &arguments...] {
      for (const RowReduction& reduction : reductions_) (reduction.*step)(arguments...);
    };
  }

  void print_elements(Scope& vector) const;

  const Kernel& kernel_;
  const Printers& printers_;
  std::size_t index_;
  const Pass& pass_;
  std::string tag_;
  std::string strip_;  ///< The name of the counter in the pass's loop over strips.
  std::vector<RowReduction> reductions_;
};

/// Prints the instructions and the stores of `pass` for one vector. If the pass reads any draws,
/// `strip` names the first column of the strip that the vector lies in.
void print_work(Scope& vector, const Printers& printers, const Pass& pass,
                const std::string& strip = {});

}  // namespace dropjit::jit::cpu
