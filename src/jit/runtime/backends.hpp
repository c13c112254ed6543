#pragma once

#include <dropjit/runtime.hpp>

#include <map>
#include <memory>

#include "jit/backend/backend.hpp"
#include "jit/process/fork_gate.hpp"

namespace dropjit::jit {

/// A runtime's back ends. In this folder, only backends.cpp refers to the CPU or CUDA back end
/// directly.
class Backends {
 public:
  explicit Backends(const RuntimeOptions& options);

  /// Starts the back end of a CUDA device when it is first asked for.
  Backend& of(Device device) {
    return device.kind == DeviceKind::cpu ? *cpu_ : of_gpu(device.index);
  }

  /// These two also work for a target that this machine does not have.
  std::unique_ptr<Printer> printer_for(const Target& target) const;
  std::unique_ptr<Compiler> compiler_for(const Target& target) const;

  /// The most threads that a CPU kernel runs on.
  int threads() const { return threads_; }

 private:
  Backend& of_gpu(int index);

  int threads_;
  std::string cpu_level_;
  Allocator allocator_;
  std::unique_ptr<Backend> cpu_;
  ForkSafeMutex mutex_;
  std::map<int, std::unique_ptr<Backend>> gpus_;
};

}  // namespace dropjit::jit
