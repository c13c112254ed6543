#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "jit/cache/kernel_cache.hpp"
#include "jit/fork_gate.hpp"
#include "jit/graph/graph.hpp"
#include "jit/runtime/signature.hpp"

namespace dropjit::jit {

/// A plan, and its kernels for as long as the kernel cache keeps them loaded.
struct Executable {
  Executable(std::shared_ptr<const Plan> planned, std::shared_ptr<const Graph> traced);

  /// Counts a call. True just once, when a provisional plan has earned a compile of its own.
  bool becomes_hot();

  std::shared_ptr<const Plan> plan;
  std::vector<std::weak_ptr<CachedKernel>> kernels;
  /// Set if the plan is generic for now. If it proves hot, it is specialised from this graph: a
  /// second trace could see other captured values.
  std::shared_ptr<const Graph> provisional;

 private:
  std::int64_t calls_until_hot_;
  std::atomic<std::int64_t> calls_{0};
};

/// One function's plans by signature, and which shapes it has been specialised to. Thread-safe.
class PlanCache {
 public:
  /// Null if there is none. Allocates nothing.
  std::shared_ptr<Executable> find(const Signature& signature);
  /// Replaces any other plan for the signature, and drops the least recently used if there are
  /// many.
  void insert(const Signature& signature, std::shared_ptr<Executable> executable);

  /// Whether calls like this one still get kernels of their own.
  bool may_specialize(const Request& request, Device device);
  /// Counts a call that got them against the few that may.
  void count_specialized(const Request& request, Device device, std::size_t kernels);

 private:
  struct Slot {
    std::vector<std::int64_t> signature;
    std::shared_ptr<Executable> executable;
    std::uint64_t last_use = 0;
  };

  /// The layouts that were specialised for one combination of device, dtypes and ranks.
  struct Budget {
    std::set<std::vector<std::int64_t>> layouts;
    std::size_t kernels = 0;
  };

  Slot* slot_of(const Signature& signature);

  ForkSafeMutex mutex_;
  std::unordered_multimap<std::size_t, Slot> slots_;
  std::map<std::vector<std::int64_t>, Budget> budgets_;
  std::uint64_t clock_ = 0;
  Slot* latest_ = nullptr;  ///< Most calls repeat the one before, and need no hash.
};

}  // namespace dropjit::jit
