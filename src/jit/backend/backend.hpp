#pragma once

#include <dropjit/argument.hpp>

#include <memory>
#include <span>
#include <string_view>

#include "jit/emit/compiler.hpp"
#include "jit/emit/printer.hpp"
#include "jit/plan/plan.hpp"

namespace dropjit::jit {

/// A kernel loaded on a device. Destroying it unloads it.
class Code {
 public:
  virtual ~Code() = default;
};

/// A call whose arguments and outputs have passed every check.
struct Call {
  const Plan& plan;
  std::span<const std::shared_ptr<const Code>> code;  ///< One for each step.
  std::span<const Argument> arguments;
  std::span<const Tensor> captured;
  std::span<const Tensor> outputs;
  void* stream = nullptr;
  int openmp_team = 0;  ///< As in `CallOptions`, or 0.
};

/// Writes the launch words of `step` to `words`.
void resolve_words(const Step& step, const Call& call, void* workspace, std::uint64_t* words);

/// One device, and the means to run kernels on it. Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual Device device() const = 0;
  virtual const Printer& printer() const = 0;
  virtual const Compiler& compiler() const = 0;

  /// Whether `stream` is being captured into a graph. Nothing may be loaded then.
  virtual bool is_capturing(void* /*stream*/) const { return false; }
  /// Loads a binary from `compiler()`, and keeps no reference to it. Throws `Error` on failure.
  virtual std::shared_ptr<const Code> load(std::string_view binary) = 0;
  /// Memory for a result, from the host's allocator if it gave one.
  virtual std::shared_ptr<void> allocate(std::size_t bytes, void* stream) = 0;
  /// Finds a workspace and launches every step. Tensors of keys may be in host memory; every other
  /// tensor is on this device.
  virtual void run(const Call& call) = 0;
};

}  // namespace dropjit::jit
