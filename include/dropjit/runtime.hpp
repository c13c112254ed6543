#pragma once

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

/// Gives `bytes` of memory on `device`, aligned to 16 or more, for use on `stream`. The pointer's
/// deleter frees it.
using Allocator =
    std::function<std::shared_ptr<void>(std::size_t bytes, Device device, void* stream)>;

/// Calls `task(i)` once for each `i` below `count`, on any threads, and returns when all are done.
/// Tasks do not throw, and do not wait for each other.
using ParallelFor = std::function<void(int count, const std::function<void(int)>& task)>;

/// Takes one line of the log, without its newline. It may be called from any thread.
using LogSink = std::function<void(std::string_view line)>;

/// Throws if the calling thread should give up its call, as after Ctrl-C.
using InterruptCheck = std::function<void()>;

/// What a runtime takes from its host. The defaults come from the environment.
struct RuntimeOptions {
  CacheOptions cache{};  ///< Where kernels are kept.
  /// If absent: `DROPJIT_NUM_THREADS`, else the cores that affinity and the cgroup's quota allow.
  /// Without a `parallel_for`, no more than four for each of those cores are used.
  std::optional<int> threads{};
  /// A level to generate code for, as in `Target::cpu`. By default, all that this CPU has.
  std::string cpu{};
  Allocator allocator{};       ///< For results and workspace.
  ParallelFor parallel_for{};  ///< By default, OpenMP.
  LogSink log{};               ///< By default none, or standard error if `DROPJIT_LOG` is set.
};

/// When shapes and strides are compiled into kernels. The results' bits never depend on it.
enum class Specialize : std::uint8_t {
  automatic,  ///< For the first few shapes and for hot ones. The rest share a generic kernel.
  always,     ///< For every shape.
  never,      ///< All shapes share a generic kernel.
};

/// An axis of an argument.
struct ArgumentAxis {
  std::size_t argument = 0;  ///< Its position in the call.
  int axis = 0;              ///< Negative axes count from the end.
};

/// How a function is compiled.
struct JitOptions {
  std::string name = "program";  ///< Names it in errors, the log, the cache and the emitted text.
  Specialize specialize = Specialize::automatic;  ///< When kernels are made for one shape.
  /// Axes whose extent is expected to change: no kernel is specialised to them.
  std::vector<ArgumentAxis> dynamic_axes{};
  bool fuse = true;  ///< False gives each operation its own kernel, and the same bits.
};

/// Compiles functions and caches their kernels. Copies share one cache, which lives for as long as
/// any of them, or any function they compiled.
class DROPJIT_API Runtime {
 public:
  /// Throws `ValueError` on a bad option or environment variable. Compiles nothing.
  explicit Runtime(RuntimeOptions options = {});
  /// A runtime that calls `check_interrupt` before each kernel that it compiles or reads from disk.
  /// What that throws ends the call before anything is written. Finished kernels are kept.
  Runtime(RuntimeOptions options, InterruptCheck check_interrupt);

  /// Wraps `function`. Nothing is traced or compiled before the first call.
  Compiled jit(Function function, JitOptions options = {}) const;

  /// The same for a function that is chosen by each call's settings.
  Configurable jit_configurable(Configure configure, JitOptions options = {}) const;

  /// The counters so far.
  Stats stats() const;
  /// The most threads that a CPU kernel runs on.
  int threads() const;

 private:
  std::shared_ptr<jit::Context> context_;
};

/// Waits until a `CUstream` of `device`, or its default stream if that is null, has done its work.
/// On the CPU there is nothing to wait for.
DROPJIT_API void synchronize(Device device, void* stream = nullptr);

}  // namespace dropjit
