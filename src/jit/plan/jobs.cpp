#include "jit/plan/jobs.hpp"

#include <algorithm>

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

/// Limited because each reducing job needs accumulators, on a CPU's stack or in a GPU's registers.
constexpr std::size_t max_reducing_jobs = 4;

/// Sets `axis` to `other` if it is unset. Returns false if both are set, to different axes.
bool unify(std::optional<std::size_t>& axis, std::optional<std::size_t> other) {
  if (!axis) axis = other;
  return !other || axis == other;
}

/// Adds `job` to `group` if one kernel can do them all, and otherwise says why not.
Reason try_to_join(const StagedGraph& staged, JobGroup& group, const Job& job) {
  if (!(group.size + job.size).fits()) return because::too_large_together;
  Domain domain = domain_of(staged, job);
  if (domain.shape != group.domain.shape) return because::shapes_differ;
  if (!domain.reduced) domain.block = group.domain.block;
  if (!unify(domain.reduced, group.domain.reduced) || !unify(domain.row, group.domain.row) ||
      (group.domain.reduced && domain.block != group.domain.block)) {
    return because::axes_differ;
  }

  std::size_t reducing = 0;
  std::vector<NodeId> row_reductions;
  const auto obstacle = [&](const Job& each) -> Reason {
    row_reductions = united(row_reductions, staged.rows[each.node].nodes);
    if (each.reduction && ++reducing > max_reducing_jobs) return because::too_many_reductions;
    if (!domain.row) return {};
    if (each.destination.packed && domain.row != domain.shape.size() - 1)
      return because::axes_differ;
    if (row_reductions.size() > max_row_reductions) return because::too_many_reductions;
    const bool goes_by_rows =
        !each.reduction || form_of(staged.graph[*each.reduction]) == Form::beside_rows;
    return goes_by_rows ? Reason() : because::axes_differ;
  };
  Reason reason = obstacle(job);
  for (const Job& other : group.jobs) {
    if (reason.empty()) reason = obstacle(other);
  }
  if (!reason.empty()) return reason;

  group.domain = domain;
  group.jobs.push_back(job);
  group.size += job.size;
  return {};
}

}  // namespace

Domain domain_of(const StagedGraph& staged, const Job& job) {
  const RowReductions& rows = staged.rows[job.node];
  Domain domain{.shape = job.window.shape, .row = rows.axis};
  Shape& shape = domain.shape;
  if (rows.any() && !rows.axis) {
    if (shape.empty() || shape.back() != 1) shape.push_back(1);
    domain.row = shape.size() - 1;
    shape[*domain.row] = rows.width;
  }
  if (job.reduction) {
    const Node& reduction = staged.graph[*job.reduction];
    domain.reduced = axis_of(reduction);
    domain.block = block_of(reduction);
    if (form_of(reduction) == Form::beside_rows) domain.row = staged.row_axis(reduction);
  }
  return domain;
}

// Jobs of the same depth do not depend on each other, so they may share a kernel.
std::vector<JobGroup> group_jobs(const StagedGraph& staged, std::vector<Job> jobs, bool fuse) {
  std::ranges::stable_sort(jobs, {}, &Job::depth);
  std::vector<JobGroup> groups;
  std::size_t first_of_depth = 0;
  for (const Job& job : jobs) {
    if (!groups.empty() && job.depth != groups.back().jobs[0].depth) first_of_depth = groups.size();
    Reason apart;
    std::size_t index = first_of_depth;
    for (; index < groups.size(); ++index) {
      apart = fuse ? try_to_join(staged, groups[index], job) : because::fusion_is_off;
      if (apart.empty()) break;
    }
    if (index == groups.size()) groups.push_back({domain_of(staged, job), {job}, job.size, apart});
  }
  return groups;
}

}  // namespace dropjit::jit
