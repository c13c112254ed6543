#include "jit/plan/sites.hpp"

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {

Site result_site(const Graph& graph, const Domain& domain, NodeId node) {
  Site site{node, identity_map(domain.shape)};
  const Shape& shape = graph[node].type.shape;
  if (shape != domain.shape) {  // It has one element for each row.
    site.index.axis[*domain.row] = IndexMap::nowhere;
    site.index.step[*domain.row] = 0;
    site.index.start = filled(shape.size(), 0);
  }
  return site;
}

void skip_views(const Graph& graph, const Homes& homes, Site& site) {
  while (!homes[site.node] && rearranges(graph[site.node])) {
    const Node& view = graph[site.node];
    site.index = compose(site.index, *operand_map(graph, view));
    site.node = view.operands[0];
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
