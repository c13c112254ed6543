#pragma once

#include "jit/cpu/processor.hpp"
#include "jit/emit/printer.hpp"

namespace dropjit::jit::cpu {

/// Sizes tiles for one processor, and prints kernels for it as LLVM IR.
class LlvmPrinter : public Printer {
 public:
  LlvmPrinter(Processor processor, int threads)
      : processor_(std::move(processor)), threads_(threads) {}

  DeviceKind device_kind() const override { return DeviceKind::cpu; }
  int lanes() const override { return processor_.lanes; }
  int cpu_threads() const override { return threads_; }
  Tile tile(const Space& space) const override;
  bool has_too_few(std::int64_t rows, std::int64_t columns) const override;
  std::optional<Accumulators> accumulators() const override;
  bool keeps_accumulators(std::int64_t rows, std::int64_t columns) const override;
  bool draws_down() const override { return true; }
  bool has_scale() const override { return processor_.has_mask_registers; }
  bool narrow_indices() const override { return false; }
  Printed print(const Kernel& kernel) const override;
  Printed print(const FramedKernel& framed) const override;

 private:
  Processor processor_;
  int threads_;
};

}  // namespace dropjit::jit::cpu
