#pragma once

// Prints sums down the rows. A team's threads take several rows at once, and loop over the rest.
// Each iteration of that loop is a *trip*.

#include "jit/cuda/draft.hpp"
#include "jit/cuda/run_loop.hpp"

namespace dropjit::jit::cuda {

/// The variables of one `total`.
struct Total {
  Ref ref = 0;
  std::string type;        ///< The type that holds a thread's eight terms.
  std::int64_t bytes = 0;  ///< The size of that type.
  std::string identity;    ///< An expression for eight copies of the identity.
  std::string terms;       ///< The current row's terms, and at the end the sums.
  std::string pending;     ///< The partial sums from earlier trips, if there can be any.
};

/// Places the partial sums from earlier trips. They go in shared memory, which costs fewer
/// registers and instructions, unless they are too large for it.
class PendingSums {
 public:
  /// `trips` is a power of two. `runs` is how many runs of columns a block's threads sum in all.
  PendingSums(const std::vector<Total>& totals, std::int64_t trips, std::int64_t runs);

  /// The registers that the partial sums take, for each of a thread's runs.
  std::int64_t registers() const { return is_shared_ ? 0 : levels_ * bytes_ / 4; }
  /// Declares the partial sums of `total`, for a thread that sums `own_runs` runs.
  std::string declare(const Total& total, std::int64_t own_runs, SharedMemory& shared) const;
  /// Adds the current terms to a run's partial sums. The run's index is `in_block` if the sums are
  /// in shared memory, and `in_thread` if they are in registers.
  std::string carry(const Total& total, std::string_view in_block,
                    std::string_view in_thread) const;

 private:
  std::int64_t shared_bytes(const Total& total) const;

  std::int64_t levels_;
  std::int64_t runs_;
  std::int64_t bytes_ = 0;  ///< The size of one level of partial sums, over all the totals.
  bool is_shared_;
};

/// Names the variables of each of the kernel's totals.
std::vector<Total> name_totals(const Kernel& kernel, Spelling& names);

/// Adds the lines to `loop` that set each total's terms.
void add_terms(RunLoop& loop, const std::vector<Total>& totals, const Draft& draft);

/// Stores a thread's finished sums.
std::string print_stores(const std::vector<Total>& totals, const Draft& draft);

/// Fills templates/cuda/columns.cu, for a kernel that reduces only its rows.
std::string print_columns(Draft draft);

}  // namespace dropjit::jit::cuda
