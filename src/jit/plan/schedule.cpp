#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <limits>

#include "jit/plan/cuts.hpp"

namespace dropjit::jit {
namespace {

Schedule in_launch_order(const StagedGraph& staged, Demand demand, bool fuse) {
  Schedule schedule{.kernels = {}, .memory = std::move(demand.memory)};
  std::ranges::stable_sort(demand.custom_jobs, {}, &CustomJob::depth);
  auto custom = demand.custom_jobs.begin();
  const auto add_custom_before = [&](int depth) {
    for (; custom != demand.custom_jobs.end() && custom->depth < depth; ++custom) {
      schedule.kernels.emplace_back(std::move(*custom));
    }
  };
  for (JobGroup& group : group_jobs(staged, std::move(demand.jobs), fuse)) {
    add_custom_before(group.jobs[0].depth);
    schedule.kernels.emplace_back(std::move(group));
  }
  add_custom_before(std::numeric_limits<int>::max());
  return schedule;
}

}  // namespace

Schedule make_schedule(const StagedGraph& staged, const PlanRequest& request,
                       const Printer& printer, Precautions precautions) {
  std::vector<bool> cut(staged.graph.size());
  Sizes sizes(staged.graph, request.generic);
  // Cuts add launches. Other values may then be recomputed across too many launches, and be stored
  // too. That changes the jobs, so they are measured again until no new cut is needed.
  while (true) {
    Demand demand =
        find_demand(staged.graph, request,
                    find_homes(staged, request, printer, cut, precautions.protect_inputs));
    const std::vector<NodeId> cuts =
        precautions.cut ? find_cuts(staged, demand.memory.homes, demand.jobs, sizes)
                        : std::vector<NodeId>();
    if (cuts.empty()) return in_launch_order(staged, std::move(demand), request.fuse);
    for (const NodeId id : cuts) cut[id] = true;
    // A value that is stored in this round must stay stored. Otherwise the jobs that were measured
    // as loading it would grow.
    for (const Job& job : demand.jobs) cut[job.node] = cut[job.node] || job.recompute;
  }
}

}  // namespace dropjit::jit
