#pragma once

// Cuts a program whose kernels would be too large, by choosing values to hold in memory.

#include <vector>

#include "jit/plan/sites.hpp"
#include "jit/plan/size.hpp"

namespace dropjit::jit {

/// Sets the size of each job, and returns the pointwise nodes that must be stored so that every job
/// fits in a kernel. Each node is then computed at no more than a few sites, so the kernels
/// together are at most a few times the size of the program.
std::vector<NodeId> find_cuts(const StagedGraph& staged, const Homes& homes, std::vector<Job>& jobs,
                              Sizes& sizes);

}  // namespace dropjit::jit
