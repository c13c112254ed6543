#pragma once

#include "jit/cpu/target.hpp"

namespace dropjit::jit::cpu {

/// Prints kernels as LLVM IR with explicit vectors, into the skeleton templates/llvm/kernel.ll.
class LlvmPrinter : public Printer {
 public:
  explicit LlvmPrinter(Target target) : target_(std::move(target)) {}

  Tile tile(const Space& space) const override;
  VirtualLanes lanes() const override;
  bool keeps_lanes(std::int64_t rows, std::int64_t columns) const override;
  std::size_t scratch_bytes(const Kernel& kernel) const override;
  bool narrow_indices() const override { return false; }
  std::string print(const Kernel& kernel) const override;

 private:
  Target target_;
};

}  // namespace dropjit::jit::cpu
