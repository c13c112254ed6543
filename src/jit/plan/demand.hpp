#pragma once

// The second half of scheduling, from the results back: what must be written where, and when.

#include <vector>

#include "jit/plan/homes.hpp"
#include "jit/plan/jobs.hpp"
#include "jit/plan/workspace.hpp"

namespace dropjit::jit {

/// Where a plan's values are.
struct Memory {
  Homes homes;
  std::vector<Tensor> captured;
  std::vector<Temporary> temporaries;  ///< The `index` of a workspace address counts these.
  std::size_t workspace_bytes = 0;
};

struct Demand {
  Memory memory;
  std::vector<Job> jobs;
  std::vector<CustomJob> custom_jobs;
};

/// The jobs that give the graph's results. Only the homes that those read get an address.
Demand find_demand(const Graph& graph, const PlanRequest& request, FoundHomes found);

}  // namespace dropjit::jit
