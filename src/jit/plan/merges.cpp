#include "jit/plan/merges.hpp"

#include <algorithm>

#include "jit/plan/index_map.hpp"

namespace dropjit::jit {
namespace {

/// Whether node `id` interleaves: it is a reshape that merges axes and splits none, and its operand
/// is a stack along the last axis.
bool interleaves(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.family() != Family::reshape) return false;
  const Node& stack = graph[node.operands[0]];
  return stack.family() == Family::cat && axis_of(stack) + 1 == stack.type.shape.size() &&
         stack.type.shape.back() == std::ssize(stack.operands) && !operand_map(graph, node) &&
         operand_map(graph, {node.primitive, stack.type, {id}});
}

/// For each node, whether computing it involves a reduction or a draw. Both are slow on a row that
/// is read at every other element, as it would be in the stack's shape.
std::vector<bool> nodes_that_want_rows(const Graph& graph) {
  std::vector<bool> wants(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.family() == Family::joint || interleaves(graph, id)) continue;
    wants[id] =
        node.family() == Family::reduce || node.primitive->draws ||
        std::ranges::any_of(node.operands, [&](NodeId each) -> bool { return wants[each]; });
  }
  return wants;
}

/// How a value is used. Each kind restricts the planner more than the kind before it.
enum class Fate : std::uint8_t {
  written,      ///< It only goes, perhaps rearranged, to a result or to a custom kernel.
  worked_on,    ///< It also goes through pointwise work that could be done in any shape.
  read_merged,  ///< Some user needs it in its own, merged shape.
};

std::vector<Fate> fates_of(const Graph& graph, const std::vector<bool>& live) {
  const std::vector<bool> wants_rows = nodes_that_want_rows(graph);
  std::vector<Fate> fates(graph.size(), Fate::written);
  for (NodeId id = graph.size(); id-- > 0;) {
    if (!live[id]) continue;
    const Node& node = graph[id];
    const bool is_pointwise = node.family() == Family::pointwise;
    if (is_pointwise && wants_rows[id]) fates[id] = Fate::read_merged;
    const bool passes_on = node.family() == Family::reshape || node.family() == Family::cat ||
                           node.primitive->index_map == permutation;
    Fate given = Fate::read_merged;
    if (node.family() == Family::joint || (passes_on && fates[id] == Fate::written))
      given = Fate::written;
    if (is_pointwise) given = std::max(fates[id], Fate::worked_on);
    for (const NodeId operand : node.operands) fates[operand] = std::max(fates[operand], given);
  }
  return fates;
}

}  // namespace

std::map<NodeId, Shape> unmerged_shapes(const Graph& graph, const std::vector<bool>& live) {
  const std::vector<Fate> fates = fates_of(graph, live);
  std::map<NodeId, Shape> shapes;
  std::size_t nodes = graph.size();
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (!live[id] || node.family() != Family::pointwise || fates[id] == Fate::read_merged) continue;
    for (const NodeId operand : node.operands) {
      if (interleaves(graph, operand))
        shapes.emplace(id, graph[graph[operand].operands[0]].type.shape);
      if (shapes.contains(operand)) shapes.emplace(id, shapes.at(operand));
    }
    if (shapes.contains(id)) nodes += node.operands.size() + 1;
  }
  // The reshapes that this adds must not push a program past the limit.
  return nodes <= max_nodes / 2 ? shapes : std::map<NodeId, Shape>();
}

}  // namespace dropjit::jit
