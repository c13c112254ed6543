#pragma once

// The second half of scheduling. It walks back from the results, and decides which values must be
// written, where, and when.

#include <vector>

#include "jit/plan/homes.hpp"
#include "jit/plan/jobs.hpp"
#include "jit/plan/workspace.hpp"

namespace dropjit::jit {

/// The memory that a plan's values lie in.
struct Memory {
  Homes homes;
  std::vector<Tensor> captured;
  /// The `index` of a workspace address points into this list.
  std::vector<Temporary> temporaries;
  std::size_t workspace_bytes = 0;
};

struct Demand {
  Memory memory;
  std::vector<Job> jobs;
  std::vector<CustomJob> custom_jobs;
};

/// Finds the jobs that compute the graph's results. A home gets an address only if a job reads it.
Demand find_demand(const Graph& graph, const PlanRequest& request, FoundHomes found);

}  // namespace dropjit::jit
