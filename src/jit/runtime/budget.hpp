#pragma once

// Decides which calls get specialised kernels. Only the first few layouts of each kind of call do,
// so that shapes, strides or constants that keep changing cannot cause a compile on every call.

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
  provisional,  ///< Generic until it has been called often enough to be specialised.
};

/// Three hashes of a traced call, from the coarsest to the finest. Each also covers the one before.
struct CallKind {
  CallKind(const Graph& graph, const PlanRequest& request, DeviceKind device);

  Fingerprint arguments;   ///< The kind of device, and the arguments' dtypes and ranks.
  Fingerprint operations;  ///< The function's name and operations, without shapes or constants.
  Fingerprint layout;      ///< Everything that is compiled into a specialised kernel.
};

/// The number of calls after which a layout is *hot*: it is then specialised whatever the budget.
std::int64_t calls_until_hot(const Graph& graph);

/// Limits the specialised layouts of each *account*, a group of calls that share one allowance.
/// Thread-safe.
class Budget {
 public:
  bool allows(Fingerprint account, Fingerprint layout);
  void charge(Fingerprint account, Fingerprint layout, std::size_t kernels);
  /// Counts a call that found no cached plan, and returns the layout's count so far. This lets a
  /// layout become hot even if the caller makes a new function, with no plans, for each call.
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
    std::optional<CallKind> kind{};  ///< Set if the call is to be charged to the budgets.
  };

  /// `shared` is the runtime's budget, with an account for each program. So the limit also holds
  /// for a caller that passes the same function to `jit` again for every call.
  explicit Specializer(Budget& shared) : shared_(shared) {}

  Choice choose(const Graph& graph, const PlanRequest& request, DeviceKind device);
  /// Charges the budgets, once the call has passed its checks and its number of kernels is known.
  void charge(const Choice& choice, std::size_t kernels);

 private:
  Budget own_;  ///< Has an account for each combination of the arguments' dtypes and ranks.
  Budget& shared_;
};

}  // namespace dropjit::jit
