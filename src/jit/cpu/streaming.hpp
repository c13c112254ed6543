#pragma once

// Prints the stores that go past the caches: templates/llvm/streaming.ll.

#include "jit/cpu/loop_nest.hpp"
#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

class Streaming {
 public:
  Streaming(const Kernel& kernel, const LoopNest& nest, const Processor& processor);

  /// Whether the stores of `buffer` are printed here.
  bool covers(std::size_t buffer) const { return buffers_.contains(buffer); }

  /// Tests the buffers' addresses, which the text does not know.
  void decide(const Scope& launch) const;
  void store(Scope& vector, const std::string& name, const Store& store) const;
  void finish(const Scope& launch) const;

 private:
  /// The flag that is true if `buffer` is aligned, and is none of the first `inputs` inputs.
  std::string streams(std::size_t buffer, std::size_t inputs) const;

  const Kernel& kernel_;
  std::set<std::size_t> buffers_;
  std::set<std::size_t> inputs_;
};

}  // namespace dropjit::jit::cpu
