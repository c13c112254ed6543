#pragma once

#include <dropjit/runtime.hpp>

#include <atomic>
#include <memory>
#include <string>

#include "jit/backend/backend.hpp"

namespace dropjit::jit {

/// A loaded kernel. The cache holds the only long-lived strong reference. Plans hold weak
/// references, and a running call holds a strong one. So eviction frees the code, but never while a
/// call is running it.
struct CachedKernel {
  std::shared_ptr<const Code> code;
  std::atomic<std::uint64_t> last_use{0};
};

/// Finds kernels by their text: in memory, else on disk, else by compiling. Thread-safe.
class KernelCache {
 public:
  /// `log` may be empty.
  KernelCache(const CacheOptions& options, LogSink log);
  ~KernelCache();

  /// The kernel of `wanted`, loaded on the back end's device.
  std::shared_ptr<CachedKernel> load(const KernelText& wanted, Backend& backend);
  /// The binary of `wanted`, from disk or else compiled and stored. Loads nothing.
  std::string build(const KernelText& wanted, const Compiler& compiler);
  /// Counts a memory hit on a kernel that the caller found without `load`, as through a plan's weak
  /// reference. Takes no lock and allocates nothing.
  void touch(CachedKernel& kernel);

  /// The cache's counters. `traces` and `launches` are left at 0.
  Stats stats() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace dropjit::jit
