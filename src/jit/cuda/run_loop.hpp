#pragma once

// Prints the work on the eight columns that a thread takes at a time.

#include "jit/cuda/spelling.hpp"
#include "jit/emit/passes.hpp"

namespace dropjit::jit::cuda {

/// A loop over those columns. Memory is read before it and written after it, so that accesses are
/// wide and every load is under way before any store.
class RunLoop {
 public:
  RunLoop(const Kernel& kernel, Spelling& names) : kernel_(kernel), names_(names) {}

  /// Adds lines that run for each `element`.
  void add(const std::string& lines) { each_ += lines; }
  /// Adds the instructions of `pass`, except its totals, and its stores.
  void add(const Pass& pass);
  /// Has `store` write the expression `value`.
  void add_store(const Store& store, const std::string& value);
  /// An expression for what is now where `store` writes, which must be a run.
  std::string reload(const Store& store);

  std::string print() const;

 private:
  std::string address(std::size_t buffer, Ref ramp);
  std::string packed_byte(std::size_t buffer, Ref row_start) const;
  std::string kept(const std::vector<Ref>& operands);
  std::string load_run(std::string_view name, std::size_t buffer, Ref offset);
  void add_bits(Ref ref, const std::string& bits);
  void add_words(Ref ref);
  void add_load(Ref ref);

  const Kernel& kernel_;
  Spelling& names_;
  std::string loads_;  ///< They go first, so that Philox runs while they are in flight.
  std::string before_;
  std::string each_;
  std::string after_;
};

}  // namespace dropjit::jit::cuda
