#pragma once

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

/// A processor to write code for, whether or not this machine has it.
struct Target {
  DeviceKind kind = DeviceKind::cpu;  ///< Decides the language of the text.
  std::string name{};                 ///< As `cpu` or `cuda` takes it.

  /// "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4" or "aarch64". By default, the runtime's CPU.
  static Target cpu(std::string name = {}) { return {DeviceKind::cpu, std::move(name)}; }
  /// An architecture that NVRTC knows, such as "sm_90".
  static Target cuda(std::string name = "sm_80") { return {DeviceKind::cuda, std::move(name)}; }
};

/// Where a call runs.
struct CallOptions {
  void* stream = nullptr;  ///< The `CUstream` to launch on. The default stream if null.
  /// The device of a call that has no data tensor to decide it. The CPU if absent.
  std::optional<Device> device{};
  /// The size of the host's own OpenMP team. The call uses no more threads, and leaves the team as
  /// it is. It has no effect on a runtime with a `parallel_for`.
  std::optional<int> openmp_team{};
};

/// One kernel, as text and as what the compiler made of it.
struct KernelImage {
  std::string source;  ///< LLVM IR or CUDA C++.
  std::string binary;  ///< An ELF object file or a CUBIN.
};

/// The forms that a program takes on its way to source text.
enum class Representation : std::uint8_t {
  graph,      ///< The traced operations, with the transforms applied.
  plan,       ///< Which of them each kernel computes, and the memory that it touches.
  kernel_ir,  ///< Each kernel's scalar instructions.
};

/// A function that is traced and compiled when it first meets each combination of dtypes, shapes
/// and strides. Any number of threads may call it. Copies share their kernels.
class DROPJIT_API Compiled {
 public:
  /// Runs the function into new row-major tensors.
  Tensors call(Arguments arguments, const CallOptions& options = {}) const;

  /// Runs the function into the caller's tensors. An output may be an input, but may not partly
  /// overlap one. If anything is refused, nothing has been written.
  void call_into(Outputs outputs, Arguments arguments, const CallOptions& options = {}) const;

  /// `call`, with the arguments spelled out.
  template <std::convertible_to<Argument>... Each>
  Tensors operator()(const Each&... arguments) const {
    return call(std::initializer_list<Argument>{arguments...});
  }

  /// `call_into`, with the arguments spelled out.
  template <std::convertible_to<Argument>... Each>
  void into(Outputs outputs, const Each&... arguments) const {
    call_into(outputs, std::initializer_list<Argument>{arguments...});
  }

  /// Compiles and loads what `call` needs, or `call_into` if there are `outputs`. Runs nothing.
  void prepare(Arguments arguments, Outputs outputs = {}, const CallOptions& options = {}) const;

  /// The dtype and shape of each result. Compiles nothing.
  std::vector<TensorType> result_types(Arguments arguments) const;

  /// The traced operations, with the transforms applied, as text that `load` reads in any process.
  /// It is for these dtypes and shapes, and holds a copy of what the function captured. Equal
  /// programs give equal text. Compiles nothing.
  std::string program(Arguments arguments) const;

  /// The text of each kernel, in launch order. Compiles nothing.
  std::vector<std::string> source(Arguments arguments, const Target& target = {}) const;

  /// Compiles each kernel for `target`, through the disk cache. Needs no such device.
  std::vector<KernelImage> build(Arguments arguments, const Target& target = {}) const;

  /// Tells which kernels `call` would run, or `call_into` if there are `outputs`, what each reads
  /// and writes, and why they are not one. By default that is for the device of the arguments.
  /// Compiles nothing. The text is for people to read: its wording may change.
  std::string explain(Arguments arguments, Outputs outputs = {},
                      const std::optional<Target>& target = std::nullopt) const;
  /// What `explain` describes, in one of the compiler's own forms. Its format may change too.
  std::string dump(Representation representation, Arguments arguments, Outputs outputs = {},
                   const std::optional<Target>& target = std::nullopt) const;

 private:
  friend class Runtime;
  explicit Compiled(std::shared_ptr<jit::Dispatcher> dispatcher);

  std::shared_ptr<jit::Dispatcher> dispatcher_;
};

}  // namespace dropjit
