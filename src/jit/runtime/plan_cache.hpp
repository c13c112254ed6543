#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

#include "jit/cache/kernel_cache.hpp"
#include "jit/graph/packed.hpp"
#include "jit/process/fork_gate.hpp"
#include "jit/runtime/budget.hpp"
#include "jit/runtime/signature.hpp"

namespace dropjit::jit {

/// A plan, and its kernels for as long as the kernel cache keeps them loaded.
struct Executable {
  Executable(Plan planned, std::shared_ptr<const PackedGraph> traced, Fit its_fit,
             std::int64_t calls_until_hot);

  /// Counts a call. Returns true just once: when a provisional plan has been called often enough to
  /// be specialised.
  bool becomes_hot();
  /// An estimate of the memory that it holds.
  std::size_t bytes() const;

  Plan plan;
  std::vector<std::weak_ptr<CachedKernel>> kernels;
  /// The call is planned again from this graph if it becomes hot, or if a kernel is evicted.
  /// Tracing again instead could capture different values.
  std::shared_ptr<const PackedGraph> graph;
  Fit fit;

 private:
  std::int64_t calls_until_hot_;
  std::atomic<std::int64_t> calls_{0};
};

/// One function's plans, by signature. Thread-safe.
///
/// The first few plans are never evicted. Later plans share a memory limit with those of the
/// runtime's other functions, and the least recently used are evicted first.
class PlanCache {
  struct Slot {
    PlanCache* owner;
    std::size_t hash;
    std::vector<std::int64_t> signature;
    std::shared_ptr<Executable> executable;
    std::size_t bytes;  ///< Bytes counted against the pool's limit: 0 if it is never evicted.
  };
  using Slots = std::list<Slot>;

 public:
  /// What the functions of one runtime share.
  class Pool {
    friend class PlanCache;
    ForkSafeMutex mutex_;  ///< Also guards each function's cache.
    Slots slots_;          ///< The most recently used comes last.
    std::size_t bytes_ = 0;
  };

  explicit PlanCache(Pool& pool) : pool_(pool) {}
  ~PlanCache();
  PlanCache(const PlanCache&) = delete;
  PlanCache& operator=(const PlanCache&) = delete;

  /// Null if there is none. Allocates nothing.
  std::shared_ptr<Executable> find(const Signature& signature);
  /// Replaces any other plan for the signature.
  void insert(const Signature& signature, std::shared_ptr<Executable> executable);

 private:
  std::optional<Slots::iterator> slot_of(const Signature& signature);
  void remove(Slots::iterator slot, Slots& removed);

  Pool& pool_;
  Slots kept_;
  std::unordered_multimap<std::size_t, Slots::iterator> by_hash_;
  /// The slot found last. Most calls repeat the previous signature, and then need no hash.
  std::optional<Slots::iterator> latest_;
};

}  // namespace dropjit::jit
