#include "jit/cache/memory_cache.hpp"

#include <algorithm>

#include "jit/cache/flights.hpp"

namespace dropjit::jit {

std::shared_ptr<CachedKernel> MemoryCache::find(const std::string& key) const {
  const auto lock = lock_cache();
  const auto found = kernels_.find(key);
  return found == kernels_.end() ? nullptr : found->second;
}

std::shared_ptr<CachedKernel> MemoryCache::insert(const std::string& key,
                                                  std::shared_ptr<const Code> code) {
  auto kernel = std::make_shared<CachedKernel>();
  kernel->code = std::move(code);
  // Destroying a kernel unloads it, which must happen after the lock is released.
  std::shared_ptr<CachedKernel> evicted;
  const auto lock = lock_cache();
  kernels_.emplace(key, kernel);
  touch(*kernel);
  ++insertions_;
  if (kernels_.size() > max_kernels_) {
    // This linear search costs far less than loading the kernel did. An LRU list would avoid it,
    // but then every hit would have to take the lock.
    const auto oldest = std::ranges::min_element(kernels_, {}, [](const auto& item) {
      return item.second->last_use.load(std::memory_order_relaxed);
    });
    evicted = std::move(oldest->second);
    kernels_.erase(oldest);
    ++evictions_;
  }
  return kernel;
}

void MemoryCache::fill_in(Stats& stats) const {
  const auto lock = lock_cache();
  stats.memory_hits = uses_ - insertions_;
  stats.loaded_kernels = kernels_.size();
  stats.evictions = evictions_;
}

}  // namespace dropjit::jit
