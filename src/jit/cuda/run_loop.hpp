#pragma once

// Prints the work on the eight columns that a thread takes at a time.

#include <functional>
#include <map>

#include "jit/cuda/spelling.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cuda {

/// Values and stores that the skeleton keeps in registers or shared memory, so that the loop does
/// not use global memory for them. Each entry is an expression for one `element`.
struct AtHand {
  std::map<Ref, std::string> values{};
  std::map<std::pair<std::size_t, Ref>, std::string> stores{};  ///< By buffer and offset.
};

/// A loop over a thread's eight columns. Memory is read before the loop and written after it, so
/// that accesses are wide and every load is issued before any store. The skeleton defines `wide`,
/// which says whether vector accesses are possible.
class RunLoop {
 public:
  /// If `steps` is not 0, the loads of that many runs are issued together, before any run is used.
  RunLoop(const Kernel& kernel, Spelling& names, std::int64_t steps = 0)
      : kernel_(kernel), names_(names), steps_(steps) {}

  /// Adds lines that run for each `element`.
  void add(const std::string& lines) { each_ += lines; }
  /// Adds the instructions and the stores of `pass`, but not its totals.
  void add(const Pass& pass, const AtHand& at_hand = {});

  /// Prints the loads. If they are issued ahead, `for_each_step` wraps them in a loop over the
  /// steps.
  std::string print_loads(const std::function<std::string(std::string)>& for_each_step = {}) const;
  /// Prints the loop and then its stores. The condition `busy`, if given, guards the stores.
  std::string print(std::string_view busy = {}) const;

 private:
  struct Load {
    std::string run;
    Scalar element;
    std::string address;
  };

  std::string packed_byte(std::size_t buffer, Ref row_start) const;
  std::string kept(const std::vector<Ref>& operands);
  void add_bits(Ref ref, const std::string& bits);
  void add_words(Ref ref);
  void add_load(Ref ref);
  void add_store(const Store& store);

  const Kernel& kernel_;
  Spelling& names_;
  std::int64_t steps_;
  std::vector<Load> loads_;  ///< Issued first, so that Philox runs while they are in flight.
  std::string before_;
  std::string each_;
  std::string after_;
};

/// Defines `aligned`: whether every run that `passes` load or store starts at an aligned address.
/// The test includes a row's offset only if the strides do not prove that offset aligned.
std::string print_aligned(const Kernel& kernel, std::span<const Pass> passes, Spelling& names);

/// `lines`, inside an `if`.
std::string only_if(std::string_view condition, const std::string& lines);

}  // namespace dropjit::jit::cuda
