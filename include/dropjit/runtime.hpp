#pragma once

/// @file
/// The runtime, which compiles functions and caches their kernels, and its options.

#include <dropjit/cache_options.hpp>
#include <dropjit/compiled.hpp>
#include <dropjit/configurable.hpp>
#include <dropjit/function.hpp>
#include <dropjit/stats.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dropjit {

namespace jit {
class Context;
}

/// A callback that allocates `bytes` of memory on `device`, for use on the CUDA stream `stream`.
/// The memory must be aligned to at least 16 bytes. The returned pointer's deleter must free it.
using Allocator =
    std::function<std::shared_ptr<void>(std::size_t bytes, Device device, void* stream)>;

/// A callback that runs a kernel's tasks on your own threads. It must call `task(i)` once for each
/// `i` below `count`, on any threads, and return when all have finished. Tasks do not throw, and do
/// not wait for each other.
using ParallelFor = std::function<void(int count, const std::function<void(int)>& task)>;

/// A callback that receives one line of the log, without its newline. Any thread may call it.
using LogSink = std::function<void(std::string_view line)>;

/// A callback that throws if the calling thread should abandon its call, as after Ctrl-C.
using InterruptCheck = std::function<void()>;

/// A runtime's settings and callbacks. Several of the defaults come from environment variables.
struct RuntimeOptions {
  CacheOptions cache{};  ///< Where kernels are kept.
  /// The most threads that a CPU kernel runs on. By default `DROPJIT_NUM_THREADS`, else the number
  /// of cores that the affinity mask and the cgroup's quota allow. Without a `parallel_for`, it is
  /// capped at four threads for each of those cores.
  std::optional<int> threads{};
  /// The CPU level to generate code for, named as in `Target::cpu`. By default, kernels use every
  /// feature of this CPU.
  std::string cpu{};
  /// Allocates results, and the workspace that holds values between kernels. By default, dropjit
  /// allocates them itself.
  Allocator allocator{};
  /// Runs large CPU kernels on your threads. By default, they run on OpenMP's threads.
  ParallelFor parallel_for{};
  /// Receives a line for each compile. By default there is no log, unless `DROPJIT_LOG` is set,
  /// which sends it to standard error.
  LogSink log{};
};

/// When to compile a kernel for one layout, meaning particular shapes and strides. The alternative
/// is a generic kernel, which serves many layouts. Both give the same bits.
enum class Specialize : std::uint8_t {
  automatic,  ///< For the first few layouts and for heavily used ones. The rest are generic.
  always,     ///< For every layout.
  never,      ///< For no layout: all kernels are generic.
};

/// An axis of an argument.
struct ArgumentAxis {
  std::size_t argument = 0;  ///< The argument's position in the call, counted from 0.
  int axis = 0;              ///< The axis. Negative axes count from the end.
};

/// How a function is compiled.
struct JitOptions {
  /// The function's name in errors, the log, the cache and the generated source.
  std::string name = "program";
  Specialize specialize = Specialize::automatic;  ///< When to compile kernels for one layout.
  /// Axes whose extents are expected to change. Naming any has the effect of `Specialize::never`,
  /// and calls must then have those axes. It cannot be combined with `Specialize::always`.
  std::vector<ArgumentAxis> dynamic_axes{};
  bool fuse = true;  ///< If false, each operation gets its own kernel. The bits are the same.
};

/// Compiles functions and caches their kernels. Create one and keep it. Any number of threads may
/// use it at once. Copies share one cache, which lives for as long as any copy, or any function
/// that they compiled.
class DROPJIT_API Runtime {
 public:
  /// Makes a runtime. Throws `ValueError` on a bad option or environment variable. Compiles
  /// nothing.
  explicit Runtime(RuntimeOptions options = {});
  /// Makes a runtime whose compiles can be interrupted. It calls `check_interrupt` before each
  /// kernel that it compiles or reads from disk. If the callback throws, the call ends with that
  /// exception before it writes anything. Kernels that were already finished are kept.
  Runtime(RuntimeOptions options, InterruptCheck check_interrupt);

  /// Wraps `function` so that you can call it on tensors. Nothing is traced or compiled before the
  /// first call. Keep the result, since it remembers the traces of the shapes that it has seen.
  Compiled jit(Function function, JitOptions options = {}) const;

  /// Does what `jit` does, for a function that depends on integer settings, such as an axis. Each
  /// call passes settings, and `configure` returns the function to trace for them.
  Configurable jit_configurable(Configure configure, JitOptions options = {}) const;

  /// The runtime's counters of traces, compiles, launches and cache use.
  Stats stats() const;
  /// The most threads that a CPU kernel runs on.
  int threads() const;

 private:
  std::shared_ptr<jit::Context> context_;
};

/// Waits until a CUDA stream has finished its work. `stream` is a `CUstream` of `device`, or null
/// for the default stream. If `device` is the CPU, it returns at once.
DROPJIT_API void synchronize(Device device, void* stream = nullptr);

}  // namespace dropjit
