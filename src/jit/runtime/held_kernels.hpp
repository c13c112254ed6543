#pragma once

#include <memory>
#include <span>
#include <vector>

#include "jit/cache/kernel_cache.hpp"

namespace dropjit::jit {

/// Holds a call's kernels, so that eviction cannot unload them. Short plans need no allocation.
class HeldKernels {
 public:
  using Held = std::shared_ptr<const Code>;

  HeldKernels() {}  // Leaves `few_` unconstructed.
  HeldKernels(const HeldKernels&) = delete;
  HeldKernels& operator=(const HeldKernels&) = delete;
  ~HeldKernels() { clear(); }

  /// Releases the kernels that it held, and makes room for `count`.
  std::span<Held> resize(std::size_t count) {
    clear();
    if (count > std::size(few_)) {
      many_.resize(count);
      return held_ = many_;
    }
    std::uninitialized_value_construct_n(few_, count);
    return held_ = {few_, count};
  }
  /// Takes hold of each kernel's code. False if any has been evicted.
  bool hold_all(std::span<const std::weak_ptr<CachedKernel>> kernels, KernelCache& cache) {
    resize(kernels.size());
    for (std::size_t index = 0; index < kernels.size(); ++index) {
      std::shared_ptr<CachedKernel> kernel = kernels[index].lock();
      if (!kernel) return false;
      cache.touch(*kernel);
      const Code* code = kernel->code.get();
      // The aliasing constructor reuses the kernel's reference, which saves two atomic operations
      // on the code's reference count.
      held_[index] = {std::move(kernel), code};
    }
    return true;
  }

  std::span<const Held> held() const { return held_; }

 private:
  void clear() {
    if (many_.empty()) std::destroy(held_.begin(), held_.end());
    many_.clear();
    held_ = {};
  }

  union {
    // In a union, because constructing and destroying all 16 would noticeably slow a small call.
    Held few_[16];
  };
  std::vector<Held> many_;
  std::span<Held> held_;
};

}  // namespace dropjit::jit
