#pragma once

#include <vector>

#include "jit/emit/compiler.hpp"
#include "jit/graph/fingerprint.hpp"
#include "jit/graph/graph.hpp"
#include "jit/plan/fusion.hpp"
#include "jit/plan/plan.hpp"

namespace dropjit::jit {

/// The dtype and shape of each of the graph's results.
std::vector<TensorType> result_types(const Graph& graph);

struct PrintedStep {
  KernelText text;
  std::size_t scratch_bytes = 0;  ///< As in `Printed`.
};

/// Fuses a traced function into kernels. It prints one only when asked, since the kernels of most
/// new shapes are loaded already, and printing would take ten times as long as the rest.
class Planner {
 public:
  /// `traced`, `printer` and what `request` views must outlive it.
  Planner(const Graph& traced, const PlanRequest& request, const Printer& printer);

  /// Its steps have no `scratch_bytes` yet. Those come with their text.
  const Plan& plan() const { return plan_; }
  /// With one printer, steps whose fingerprints are equal have the same text.
  Fingerprint fingerprint(std::size_t step) const { return fingerprints_[step]; }
  PrintedStep print(std::size_t step) const;

 private:
  const Graph& traced_;
  PlanRequest request_;
  const Printer& printer_;
  StagedGraph staged_;
  std::vector<Fusion> fusions_;
  std::vector<Fingerprint> fingerprints_;
  Plan plan_;
};

}  // namespace dropjit::jit
