#pragma once

// Prints non-temporal stores, which bypass the caches: templates/llvm/streaming.ll.

#include "jit/cpu/loop_nest.hpp"
#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

class Streaming {
 public:
  Streaming(const Kernel& kernel, const LoopNest& nest, const Processor& processor);

  /// Whether this class prints the stores to `buffer`.
  bool covers(std::size_t buffer) const { return buffers_.contains(buffer); }

  /// Prints the tests of the buffers' addresses, which are known only at launch.
  void decide(const Scope& launch) const;
  void store(Scope& vector, const std::string& name, const Store& store) const;
  void finish(const Scope& launch) const;

 private:
  /// The name of the flag that is true if `buffer` starts on a cache line, and its address differs
  /// from those of the first `inputs` inputs.
  std::string streams(std::size_t buffer, std::size_t inputs) const;

  const Kernel& kernel_;
  std::set<std::size_t> buffers_;
  std::set<std::size_t> inputs_;
};

}  // namespace dropjit::jit::cpu
