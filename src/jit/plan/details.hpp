#pragma once

#include <variant>
#include <vector>

#include "jit/emit/printer.hpp"
#include "jit/plan/custom.hpp"
#include "jit/plan/fusion.hpp"
#include "jit/plan/workspace.hpp"

namespace dropjit::jit {

using PlannedKernel = std::variant<Fusion, CustomCall>;

inline const std::vector<Access>& accesses_of(const PlannedKernel& kernel) {
  return std::visit([](const auto& each) -> const std::vector<Access>& { return each.accesses; },
                    kernel);
}

/// Everything that the planner decided. Only `plan` is kept for launching.
struct PlanDetails {
  PlanRequest request;
  const Printer* printer = nullptr;  ///< The target's printer.
  StagedGraph staged;
  std::vector<PlannedKernel> kernels;  ///< One for each step.
  std::vector<Temporary> temporaries;
  Plan plan;
};

/// A readable name for the memory at `address`, such as "argument 1", "result 0" or "temporary 2".
std::string name_of(const PlanDetails& details, const Word& address);

}  // namespace dropjit::jit
