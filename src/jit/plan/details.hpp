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

/// All that the planner decided. Only `plan` is kept for launching.
struct PlanDetails {
  PlanRequest request;
  const Printer* printer = nullptr;  ///< Of the target.
  StagedGraph staged;
  std::vector<PlannedKernel> kernels;  ///< One for each step.
  std::vector<Temporary> temporaries;
  Plan plan;
};

/// What people call the memory at `address`: "argument 1", "result 0", "temporary 2".
std::string name_of(const PlanDetails& details, const Word& address);

}  // namespace dropjit::jit
