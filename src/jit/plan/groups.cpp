#include "jit/plan/groups.hpp"

#include <algorithm>

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

/// Each needs accumulators, on a CPU's stack or in a GPU's registers.
constexpr std::size_t max_reducing_jobs = 4;

/// The axis that both name, or that only one does. False if they name two.
bool unify(std::optional<std::size_t>& axis, std::optional<std::size_t> other) {
  if (!axis) axis = other;
  return !other || axis == other;
}

/// Adds `job` to `group`, if one kernel can do them all.
bool try_to_join(const StagedGraph& staged, Group& group, const Job& job) {
  if (!(group.size + job.size).fits()) return false;
  Domain domain = domain_of(staged, job);
  if (domain.shape != group.domain.shape || !unify(domain.reduced, group.domain.reduced) ||
      !unify(domain.row, group.domain.row)) {
    return false;
  }
  std::size_t reducing = 0;
  std::vector<NodeId> row_reductions;
  const auto fits = [&](const Job& each) {
    row_reductions = united(row_reductions, staged.rows[each.node].reductions);
    if (each.reduction && ++reducing > max_reducing_jobs) return false;
    if (!domain.row) return true;
    if (each.destination.packed && domain.row != domain.shape.size() - 1) return false;
    return row_reductions.size() <= max_row_reductions &&
           (!each.reduction || form_of(staged.graph[*each.reduction]) == Form::beside_rows);
  };
  if (!fits(job) || !std::ranges::all_of(group.jobs, fits)) return false;
  group.domain = domain;
  group.jobs.push_back(job);
  group.size += job.size;
  return true;
}

}  // namespace

Domain domain_of(const StagedGraph& staged, const Job& job) {
  const Rows& rows = staged.rows[job.node];
  Domain domain{.shape = staged.graph[job.node].type.shape, .row = rows.axis};
  Shape& shape = domain.shape;
  if (rows.any() && !rows.axis) {
    if (shape.empty() || shape.back() != 1) shape.push_back(1);
    domain.row = shape.size() - 1;
    shape[*domain.row] = rows.width;
  }
  if (job.reduction) {
    const Node& reduction = staged.graph[*job.reduction];
    domain.reduced = static_cast<std::size_t>(reduction.attributes.dims[0]);
    if (form_of(reduction) == Form::beside_rows && !domain.row) domain.row = shape.size() - 1;
  }
  return domain;
}

// Jobs of one level need nothing from each other.
std::vector<Group> group_jobs(const StagedGraph& staged, std::vector<Job> jobs, bool fuse) {
  std::ranges::stable_sort(jobs, {}, &Job::level);
  std::vector<Group> groups;
  std::size_t first_of_level = 0;
  for (const Job& job : jobs) {
    if (!fuse || (!groups.empty() && job.level != groups.back().jobs[0].level)) {
      first_of_level = groups.size();
    }
    std::size_t index = first_of_level;
    while (index < groups.size() && !try_to_join(staged, groups[index], job)) ++index;
    if (index == groups.size()) groups.push_back({domain_of(staged, job), {job}, job.size});
  }
  return groups;
}

}  // namespace dropjit::jit
