#pragma once

// The values that kernels must write, and which of those share a kernel.

#include <optional>
#include <vector>

#include "jit/plan/location.hpp"
#include "jit/plan/seams.hpp"
#include "jit/plan/size.hpp"

namespace dropjit::jit {

/// The shape that a kernel runs over, and the axes whose roles are fixed by its reductions.
struct Domain {
  Shape shape;
  std::optional<std::size_t> reduced{};  ///< The axis that is reduced block by block.
  std::optional<std::size_t> row{};      ///< The axis that row reductions run along.
  std::int64_t block = block_terms;      ///< The terms in a block of the reduced axis.
};

/// A value to compute and write.
struct Job {
  NodeId node = 0;
  Location destination;
  int depth = 0;           ///< The job runs after every job of a lower depth.
  bool recompute = false;  ///< Computes `node` from its operands, although it has a home.
  std::optional<NodeId> reduction{};  ///< If set, the job writes this reduction of `node`.
  Window window{};  ///< The part of `node` to compute, which is all of it unless it has seams.
  Size size{1, 1};  ///< Starts as the least that a store takes. `find_cuts` measures the whole job.
};

/// The jobs of one kernel. Each job's window has the domain's shape, or else has one element for
/// each row of the domain.
struct JobGroup {
  Domain domain;
  std::vector<Job> jobs{};
  Size size{};     ///< The sum of its jobs' sizes.
  Reason apart{};  ///< Why it is not part of the kernel before it, if both were ready together.
};

/// The job of a joint node's custom kernel.
struct CustomJob {
  NodeId node = 0;
  int depth = 0;
  std::vector<std::optional<Location>> results{};  ///< Empty for a result that nothing needs.
};

/// The domain of a kernel that does only `job`.
Domain domain_of(const StagedGraph& staged, const Job& job);

/// Groups jobs into kernels, in launch order. Without `fuse`, each kernel has one job.
std::vector<JobGroup> group_jobs(const StagedGraph& staged, std::vector<Job> jobs, bool fuse);

}  // namespace dropjit::jit
