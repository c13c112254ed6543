#pragma once

/// @file
/// Calling and inspecting a compiled function.

#include <dropjit/argument.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dropjit {

namespace jit {
class Dispatcher;
}

/// The most arguments, and the most results, that a compiled function may have.
inline constexpr std::size_t max_arguments = 64;

/// A processor to generate code for, whether or not this machine has it.
struct Target {
  DeviceKind kind = DeviceKind::cpu;  ///< A CPU gets LLVM IR, and a GPU gets CUDA C++.
  std::string name{};                 ///< The CPU level or the GPU architecture.

  /// A CPU of the given level. `name` is "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4" or
  /// "aarch64", or empty for the runtime's own CPU.
  static Target cpu(std::string name = {}) { return {DeviceKind::cpu, std::move(name)}; }
  /// A GPU of an architecture that NVRTC knows, such as "sm_90".
  static Target cuda(std::string name = "sm_80") { return {DeviceKind::cuda, std::move(name)}; }
};

/// Where a call runs.
struct CallOptions {
  void* stream = nullptr;  ///< The `CUstream` to launch on. The default stream if null.
  /// The device to run on when no tensor decides it, as when all arguments are keys and scalars. By
  /// default the CPU.
  std::optional<Device> device{};
  /// The size of your program's own OpenMP team, if it has one. The call then uses at most this
  /// many threads, and does not make OpenMP start or end any. It has no effect on a runtime with a
  /// `parallel_for`.
  std::optional<int> openmp_team{};
};

/// One kernel's source text, and the binary that was compiled from it.
struct KernelImage {
  std::string source;  ///< LLVM IR or CUDA C++.
  std::string binary;  ///< An ELF object file or a CUBIN.
};

/// The intermediate representations that `Compiled::dump` can print, in the compiler's order.
enum class Representation : std::uint8_t {
  graph,      ///< The traced operations, with the transforms applied.
  plan,       ///< The operations that each kernel computes, and the memory that it accesses.
  kernel_ir,  ///< Each kernel's scalar instructions.
};

/// A function that `Runtime::jit` has wrapped. It is traced and compiled on the first call with
/// each combination of dtypes, shapes and strides. Any number of threads may call it at once.
/// Copies share their kernels.
class DROPJIT_API Compiled {
 public:
  /// Runs the function, and returns its results as new row-major tensors.
  Tensors call(Arguments arguments, const CallOptions& options = {}) const;

  /// Runs the function, and writes its results to `outputs`. An output must be either exactly the
  /// same view as an argument, or not overlap that argument at all. A call with bad input throws
  /// before it writes anything.
  void call_into(Outputs outputs, Arguments arguments, const CallOptions& options = {}) const;

  /// Does what `call` does, with the arguments passed one by one, as in `f(key, x, 0.1)`.
  template <std::convertible_to<Argument>... Each>
  Tensors operator()(const Each&... arguments) const {
    return call(std::initializer_list<Argument>{arguments...});
  }

  /// Does what `call_into` does, with the arguments passed one by one, as in `f.into(y, key, x)`.
  template <std::convertible_to<Argument>... Each>
  void into(Outputs outputs, const Each&... arguments) const {
    call_into(outputs, std::initializer_list<Argument>{arguments...});
  }

  /// Compiles and loads the kernels for a call, without running them. Pass `outputs` if the call
  /// will be to `call_into`. That call then compiles nothing.
  void prepare(Arguments arguments, Outputs outputs = {}, const CallOptions& options = {}) const;

  /// The dtype and shape of each result. Compiles nothing.
  std::vector<TensorType> result_types(Arguments arguments) const;

  /// The traced operations as text, which `load` reads in any process. The program has its
  /// transforms applied, accepts only these dtypes and shapes, and holds a copy of whatever the
  /// function captured. Equal programs give equal text. Compiles nothing.
  std::string program(Arguments arguments) const;

  /// The source text of each kernel for `target`, in launch order. Compiles nothing.
  std::vector<std::string> source(Arguments arguments, const Target& target = {}) const;

  /// Compiles each kernel for `target`, and returns its source and binary. It reads and fills the
  /// disk cache. This machine need not have the target's processor.
  std::vector<KernelImage> build(Arguments arguments, const Target& target = {}) const;

  /// Describes the kernels that a call would run: what each reads and writes, and why they were not
  /// fused into one. Pass `outputs` to describe `call_into`. The default `target` is the device of
  /// the arguments. Compiles nothing. The text is for people to read, and its wording may change.
  std::string explain(Arguments arguments, Outputs outputs = {},
                      const std::optional<Target>& target = std::nullopt) const;
  /// Prints one of the compiler's intermediate representations of a call, for debugging. The other
  /// parameters are those of `explain`. The format may change between releases.
  std::string dump(Representation representation, Arguments arguments, Outputs outputs = {},
                   const std::optional<Target>& target = std::nullopt) const;

 private:
  friend class Runtime;
  explicit Compiled(std::shared_ptr<jit::Dispatcher> dispatcher);

  std::shared_ptr<jit::Dispatcher> dispatcher_;
};

}  // namespace dropjit
