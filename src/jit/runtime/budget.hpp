#pragma once

// Which calls get kernels of their own. Only the first few of a kind do, so that shapes, strides or
// constants that keep changing cannot cause a compile on every call.

#include <map>
#include <vector>

#include "jit/graph/fingerprint.hpp"
#include "jit/graph/graph.hpp"
#include "jit/plan/request.hpp"
#include "jit/process/fork_gate.hpp"

namespace dropjit::jit {

/// What kind of kernels a plan has.
enum class Fit : std::uint8_t {
  specialized,
  generic,
  provisional,  ///< Generic, until it proves hot.
};

/// Three views of a traced call, from the coarsest to the finest.
struct CallKind {
  CallKind(const Graph& graph, const PlanRequest& request, DeviceKind device);

  Fingerprint arguments;   ///< The kind of device, and the arguments' dtypes and ranks.
  Fingerprint operations;  ///< Also the function's name and its operations, but no number in them.
  Fingerprint layout;      ///< All that a specialised kernel would fix.
};

/// After how many calls a layout deserves kernels of its own, whatever the budget.
std::int64_t calls_until_hot(const Graph& graph);

/// For each account, the layouts that have been specialised. Thread-safe.
class Budget {
 public:
  bool allows(Fingerprint account, Fingerprint layout);
  void charge(Fingerprint account, Fingerprint layout, std::size_t kernels);
  /// Counts a call that found no plan, and gives the count. That is how a layout proves hot if each
  /// call brings a new function.
  std::int64_t count_miss(Fingerprint layout);

 private:
  struct Account {
    std::vector<Fingerprint> layouts;
    std::size_t kernels = 0;
  };

  ForkSafeMutex mutex_;
  std::map<Fingerprint, Account> accounts_;
  std::map<Fingerprint, std::int64_t> misses_;
};

/// Decides for one function which of its calls are specialised. Thread-safe.
class Specializer {
 public:
  struct Choice {
    Fit fit = Fit::specialized;
    std::optional<CallKind> kind{};  ///< Set if the budgets are to pay for it.
  };

  /// The accounts of `shared` are programs, so a function that is compiled anew for each call
  /// still has one.
  explicit Specializer(Budget& shared) : shared_(shared) {}

  Choice choose(const Graph& graph, const PlanRequest& request, DeviceKind device);
  /// Called once the call has passed its checks, and is known to take so many kernels.
  void charge(const Choice& choice, std::size_t kernels);

 private:
  Budget own_;  ///< Its accounts are the dtypes and ranks of the arguments.
  Budget& shared_;
};

}  // namespace dropjit::jit
