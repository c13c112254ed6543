#pragma once

#include <vector>

#include "jit/emit/compiler.hpp"
#include "jit/graph/fingerprint.hpp"
#include "jit/plan/details.hpp"

namespace dropjit::jit {

/// The dtype and shape of each of the graph's results.
std::vector<TensorType> result_types(const Graph& graph);

struct PrintedStep {
  KernelText text;
  std::size_t scratch_bytes = 0;  ///< As in `Printed`.
};

using LoweredKernel = std::variant<Kernel, FramedKernel>;

/// Fuses a traced function into kernels. It prints a kernel only on request, since the kernels of
/// most new shapes are loaded already, and printing would take ten times as long as planning.
///
/// The graph, the plan and the kernel are verified before any kernel is printed. That costs little
/// beside a compile, so it is never turned off.
class Planner {
 public:
  /// `traced`, `printer` and the data that `request` points to must outlive the planner.
  Planner(const Graph& traced, const PlanRequest& request, const Printer& printer);

  /// The steps' geometry does not include the extra `scratch_bytes` that `print` reports.
  const Plan& plan() const { return details_.plan; }
  /// With one printer, steps whose fingerprints are equal have the same text.
  Fingerprint fingerprint(std::size_t step) const { return fingerprints_[step]; }

  const PlanDetails& details() const;
  LoweredKernel lower(std::size_t step) const;
  PrintedStep print(std::size_t step) const;

 private:
  void choose_kernels();
  void outline_steps();

  const Graph& traced_;
  const Printer& printer_;
  PlanDetails details_;
  std::vector<Fingerprint> fingerprints_;
  mutable bool is_verified_ = false;
};

}  // namespace dropjit::jit
