#pragma once

// Decides which values are held in memory, and when each is computed.

#include <optional>
#include <vector>

#include "jit/plan/groups.hpp"
#include "jit/plan/planner.hpp"

namespace dropjit::jit {

struct Schedule {
  std::vector<Group> groups;  ///< In launch order.
  /// For each node, where to read it. A node with no home is recomputed wherever it is used.
  std::vector<std::optional<Location>> homes;
  std::vector<Tensor> captured;
  std::size_t workspace_bytes = 0;
};

/// With `protect_inputs`, every argument that an output overwrites is first copied to the
/// workspace.
Schedule make_schedule(const StagedGraph& staged, const PlanRequest& request,
                       const Printer& printer, bool protect_inputs);

}  // namespace dropjit::jit
