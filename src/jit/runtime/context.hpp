#pragma once

#include <dropjit/runtime.hpp>

#include <atomic>
#include <memory>

#include "jit/cache/kernel_cache.hpp"
#include "jit/plan/planner.hpp"
#include "jit/runtime/backends.hpp"
#include "jit/runtime/budget.hpp"
#include "jit/runtime/kernel_index.hpp"
#include "jit/runtime/plan_cache.hpp"

namespace dropjit::jit {

/// What a `Runtime` and the functions it compiled share: the back ends and the caches.
class Context {
 public:
  Context(RuntimeOptions options, InterruptCheck check_interrupt);

  /// The kernel of a planned step, loaded on `backend`. It is printed only if it is not loaded yet.
  KernelIndex::Found load(const Planner& planner, std::size_t step, Backend& backend);
  /// Runs the host's interrupt check, which may throw to end a call with many kernels to compile.
  void check_interrupt() const {
    if (check_interrupt_) check_interrupt_();
  }

  Backends& backends() { return backends_; }
  KernelCache& cache() { return cache_; }
  PlanCache::Pool& plans() { return plans_; }
  Budget& budget() { return budget_; }

  void count_trace() { traces_.fetch_add(1, std::memory_order_relaxed); }
  void count_launches(std::size_t count) { launches_.fetch_add(count, std::memory_order_relaxed); }
  Stats stats() const;

 private:
  Backends backends_;
  KernelCache cache_;  // After `backends_`, so that its kernels are unloaded while those exist.
  KernelIndex index_;
  PlanCache::Pool plans_;
  Budget budget_;
  InterruptCheck check_interrupt_;
  std::atomic<std::uint64_t> traces_{0};
  std::atomic<std::uint64_t> launches_{0};
};

}  // namespace dropjit::jit
