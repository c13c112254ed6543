#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "jit/cache/kernel_cache.hpp"
#include "jit/graph/fingerprint.hpp"
#include "jit/process/fork_gate.hpp"

namespace dropjit::jit {

/// Finds a loaded kernel by a step's fingerprint, which spares printing its text. Thread-safe.
class KernelIndex {
 public:
  struct Found {
    std::shared_ptr<CachedKernel> kernel;  ///< Null if it is not known, or no longer loaded.
    std::size_t scratch_bytes = 0;
  };

  Found find(const Backend& backend, Fingerprint step) {
    const std::lock_guard lock(mutex_);
    const auto found = known_.find({&backend, step});
    if (found == known_.end()) return {};
    return {found->second.kernel.lock(), found->second.scratch_bytes};
  }

  void insert(const Backend& backend, Fingerprint step, const Found& found) {
    const std::lock_guard lock(mutex_);
    if (known_.size() == max_known) known_.clear();
    known_[{&backend, step}] = {found.kernel, found.scratch_bytes};
  }

 private:
  /// The index is cleared when it reaches this size. By then, most entries refer to evicted
  /// kernels.
  static constexpr std::size_t max_known = 16384;

  struct Known {
    std::weak_ptr<CachedKernel> kernel;
    std::size_t scratch_bytes = 0;
  };

  ForkSafeMutex mutex_;
  std::map<std::tuple<const Backend*, Fingerprint>, Known> known_;
};

}  // namespace dropjit::jit
