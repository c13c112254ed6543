// The cuts are found in one walk from the results back to the arguments. A *cone* is the set of
// nodes that one job computes. It takes in the nodes that the job needs for as long as it has room.
// A node that does not fit is stored, and starts a cone of its own.

#include "jit/plan/cuts.hpp"

#include <algorithm>
#include <map>

namespace dropjit::jit {
namespace {

/// A node that is needed at more sites than this is stored instead of computed at each.
constexpr std::size_t max_sites = 3;

/// The room that a cone reserves for each node that it needs but has not computed yet. Without it,
/// a full cone would have room for none of those nodes, and each would get a kernel of its own.
constexpr Size headroom{.instructions = 64};

class Cutter {
 public:
  Cutter(const StagedGraph& staged, const Homes& homes, Sizes& sizes)
      : staged_(staged),
        graph_(staged.graph),
        homes_(homes),
        sizes_(sizes),
        needs_(graph_.size()) {}

  std::vector<NodeId> run(std::vector<Job>& jobs) {
    for (const Job& job : jobs) start_cone(job);
    std::vector<NodeId> cuts;
    for (NodeId id = graph_.size(); id-- > 0;) {
      if (is_computed(id) && !needs_[id].empty() && !compute_where_needed(id)) {
        cuts.push_back(id);
        for (const auto& need : needs_[id]) cones_[need.first].size -= headroom;
        // If the node has seams, this cone measures only its first part. `make_schedule` calls
        // `find_cuts` again, which then measures the real jobs.
        start_cone({.node = id,
                    .destination = {},
                    .recompute = true,
                    .window = whole(graph_[id].type.shape)});
      }
      needs_[id].clear();
    }
    for (std::size_t index = 0; index < jobs.size(); ++index) jobs[index].size = cones_[index].size;
    return cuts;
  }

 private:
  /// The domain of one job, and the size of the work that it has taken in so far.
  struct Cone {
    Domain domain;
    Size size;

    std::size_t rank() const { return domain.shape.size(); }
  };

  bool is_computed(NodeId id) const { return !homes_[id] && !graph_[id].operands.empty(); }

  void start_cone(const Job& job) {
    const std::size_t cone = cones_.size();
    const Domain domain = domain_of(staged_, job);
    cones_.push_back({domain, sizes_.of_access(domain.shape.size())});
    Site site = result_site(domain, job);
    if (job.recompute && !graph_[job.node].operands.empty()) return compute(cone, site);
    skip_views(graph_, homes_, site);
    need(cone, site);
  }

  /// The size that a cone is charged when it first needs a node. A computed node may yet be stored,
  /// so it is charged as a load, plus the headroom.
  Size price(const Cone& cone, NodeId id) {
    if (is_computed(id)) return sizes_.of_access(cone.rank()) + headroom;
    if (!homes_[id]) return sizes_.of_node(id, cone.rank());
    return sizes_.of_access(cone.rank(), homes_[id]->unfinished.value_or(Unfinished{}).count);
  }

  bool is_needed(std::size_t cone, const Site& site) const {
    const auto [first, last] = needs_[site.node].equal_range(cone);
    return std::any_of(first, last, [&](const auto& need) { return need.second == site.index; });
  }

  void need(std::size_t cone, const Site& site) {
    if (is_needed(cone, site)) return;
    needs_[site.node].emplace(cone, site.index);
    cones_[cone].size += price(cones_[cone], site.node);
  }

  std::vector<Site> operand_sites(const Cone& cone, const Site& site) const {
    const Node& node = graph_[site.node];
    std::vector<Site> sites;
    for (const NodeId operand : node.operands) {
      sites.push_back({operand, operand_index(node, cone.domain, site.index)});
      skip_views(graph_, homes_, sites.back());
    }
    return sites;
  }

  void compute(std::size_t cone, const Site& site) {
    cones_[cone].size += sizes_.of_node(site.node, cones_[cone].rank());
    for (const Site& operand : operand_sites(cones_[cone], site)) need(cone, operand);
  }

  /// Whether each cone that needs the node has room to compute it.
  bool is_affordable(NodeId id) {
    std::map<std::size_t, Size> grown;
    for (const auto& [number, index] : needs_[id]) {
      const Cone& cone = cones_[number];
      Size& size = grown.try_emplace(number, cone.size).first->second;
      size -= price(cone, id);
      size += sizes_.of_node(id, cone.rank());
      for (const Site& operand : operand_sites(cone, {id, index})) {
        if (!is_needed(number, operand)) size += price(cone, operand.node);
      }
    }
    return std::ranges::all_of(grown, [](const auto& item) { return item.second.fits(); });
  }

  /// Computes the node in each cone that needs it, or returns false if it should be stored instead.
  /// A row reduction cannot be stored, but always fits: it has one operand, and is smaller than the
  /// headroom.
  bool compute_where_needed(NodeId id) {
    const bool can_store = graph_[id].family() == Family::pointwise;
    if (can_store && (needs_[id].size() > max_sites || !is_affordable(id))) return false;
    for (const auto& [cone, index] : needs_[id]) {
      cones_[cone].size -= price(cones_[cone], id);
      compute(cone, {id, index});
    }
    return true;
  }

  const StagedGraph& staged_;
  const Graph& graph_;
  const Homes& homes_;
  Sizes& sizes_;
  std::vector<Cone> cones_;  ///< The jobs' cones, followed by the cones of the cut nodes.
  /// For each node, the cones that need it, and at which index.
  std::vector<std::multimap<std::size_t, IndexMap>> needs_;
};

}  // namespace

std::vector<NodeId> find_cuts(const StagedGraph& staged, const Homes& homes, std::vector<Job>& jobs,
                              Sizes& sizes) {
  return Cutter(staged, homes, sizes).run(jobs);
}

}  // namespace dropjit::jit
