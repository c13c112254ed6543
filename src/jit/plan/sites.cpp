#include "jit/plan/sites.hpp"

namespace dropjit::jit {

Site result_site(const Domain& domain, const Job& job) {
  Site site{job.node, identity_map(domain.shape)};
  site.index.start = job.window.start;
  if (job.window.shape != domain.shape) {  // It has one element for each row.
    site.index.axis[*domain.row] = IndexMap::nowhere;
    site.index.step[*domain.row] = 0;
  }
  return site;
}

void skip_views(const Graph& graph, const Homes& homes, Site& site) {
  while (is_seen_through(graph, homes, site.node)) {
    const Node& node = graph[site.node];
    auto operand = node.operands.begin();
    if (node.family() == Family::cat) {
      const auto extent = [&] { return graph[*operand].type.shape[axis_of(node)]; };
      for (std::int64_t& start = site.index.start[axis_of(node)]; start >= extent(); ++operand) {
        start -= extent();
      }
    } else {
      site.index = compose(site.index, *operand_map(graph, node));
    }
    site.node = *operand;
  }
}

IndexMap operand_index(const Node& node, const Domain& domain, IndexMap index) {
  if (is_row_reduction(node)) {
    index.axis[*domain.row] = node.attributes.dims[0];
    index.step[*domain.row] = 1;
  }
  return index;
}

}  // namespace dropjit::jit
