#pragma once

#include <dropjit/stats.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>

#include "jit/cache/kernel_cache.hpp"

namespace dropjit::jit {

/// The loaded kernels, by key. When it is full, the least recently used one is dropped.
/// Thread-safe.
class MemoryCache {
 public:
  explicit MemoryCache(std::size_t max_kernels) : max_kernels_(max_kernels) {}

  /// Null if there is no such kernel. Finding a kernel does not count as a use of it.
  std::shared_ptr<CachedKernel> find(const std::string& key) const;
  std::shared_ptr<CachedKernel> insert(const std::string& key, std::shared_ptr<const Code> code);

  /// Records a use of `kernel`. Takes no lock and allocates nothing.
  void touch(CachedKernel& kernel) {
    // The number of uses so far also serves as the clock, so a hit updates only one counter.
    kernel.last_use.store(uses_.fetch_add(1, std::memory_order_relaxed), std::memory_order_relaxed);
  }

  /// Sets `memory_hits`, `loaded_kernels` and `evictions`.
  void fill_in(Stats& stats) const;

 private:
  const std::size_t max_kernels_;
  std::atomic<std::uint64_t> uses_{0};  ///< Hits and insertions.

  // Guarded by `lock_cache`.
  std::unordered_map<std::string, std::shared_ptr<CachedKernel>> kernels_;
  std::uint64_t insertions_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace dropjit::jit
