#include "jit/plan/merges.hpp"

#include <algorithm>

#include "jit/plan/index_map.hpp"

namespace dropjit::jit {
namespace {

bool works_by_element(const Node& node) {
  return node.family() == Family::pointwise || node.family() == Family::cat || rearranges(node);
}

/// Whether node `id` merges axes of a `cat`, and splits none.
bool merges_a_cat(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.family() != Family::reshape) return false;
  const Node& operand = graph[node.operands[0]];
  return operand.family() == Family::cat && !operand_map(graph, node) &&
         operand_map(graph, {node.primitive, operand.type, {id}});
}

/// Whether a reduction or a pack takes each node in, which needs its merged rows.
std::vector<bool> reduced_nodes(const Graph& graph, const std::vector<bool>& live) {
  std::vector<bool> reduced(graph.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    const bool reduces = node.family() == Family::reduce || node.family() == Family::pack;
    if (!live[id] || !(reduces || (reduced[id] && works_by_element(node)))) continue;
    for (const NodeId operand : node.operands) reduced[operand] = true;
  }
  return reduced;
}

}  // namespace

std::map<NodeId, Shape> unmerged_shapes(const Graph& graph, const std::vector<bool>& live) {
  const std::vector<bool> reduced = reduced_nodes(graph, live);
  // Reductions and draws want whole rows, and would be slow on every other element.
  std::vector<bool> wants_rows(graph.size());
  std::map<NodeId, Shape> shapes;
  std::size_t nodes = graph.size();
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    wants_rows[id] =
        node.family() == Family::reduce ||
        (works_by_element(node) &&
         (node.primitive->draws || std::ranges::any_of(node.operands, [&](NodeId each) -> bool {
            return wants_rows[each];
          })));
    if (!live[id] || node.family() != Family::pointwise || reduced[id] || wants_rows[id]) continue;
    for (const NodeId operand : node.operands) {
      if (merges_a_cat(graph, operand))
        shapes.emplace(id, graph[graph[operand].operands[0]].type.shape);
      if (shapes.contains(operand)) shapes.emplace(id, shapes.at(operand));
    }
    if (shapes.contains(id)) nodes += node.operands.size() + 1;
  }
  // The reshapes that this adds must not push a program past the limit.
  return nodes <= max_nodes / 2 ? shapes : std::map<NodeId, Shape>();
}

}  // namespace dropjit::jit
