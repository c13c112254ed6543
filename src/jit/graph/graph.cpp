#include "jit/graph/graph.hpp"

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

std::size_t hash_of(const Node& node) {
  std::size_t hash = std::hash<const void*>()(node.primitive);
  // The mix is not linear. With a linear mix, a crafted program's text could give thousands of
  // nodes the same hash, and would be slow to load.
  const auto mix = [&](std::size_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  };
  mix(node.attributes.words[0]);
  mix(std::hash<const void*>()(node.attributes.tensor.get()));
  for (const NodeId operand : node.operands) mix(operand);
  // Slices of one operand differ only in their `dims` and shapes, so those are hashed too.
  for (const Dims* list : {&node.attributes.dims, &node.type.shape}) {
    for (const std::int64_t entry : *list) mix(static_cast<std::size_t>(entry));
  }
  return hash;
}

}  // namespace

std::string to_string(const Type& type) { return text("{} {}", type.dtype, type.shape); }

std::string spelled_out(const Type& type) {
  return type.weak ? text("{} number", type.dtype) : to_string(type);
}

IndexMap permutation(const Node& node, const Shape& operand) {
  return {node.attributes.dims, filled(operand.size(), 1), filled(operand.size(), 0)};
}

std::size_t Graph::input_index(NodeId id) const {
  return static_cast<std::size_t>(std::ranges::find(inputs, id) - inputs.begin());
}

std::size_t Graph::result_count(NodeId joint) const {
  NodeId end = joint + 1;
  while (end < size() && nodes_[end].family() == Family::result) ++end;
  return end - joint - 1;
}

void Graph::reserve(std::size_t count) {
  nodes_.reserve(count);
  by_hash_.reserve(count);
}

NodeId Graph::add(Node node) {
  if (node.type.shape.size() > max_rank) {
    fail("{}: rank {} is past the limit of {}", node.primitive->name, node.type.shape.size(),
         max_rank);
  }
  element_count(node.type.shape);  // Refuses a size that overflows.

  const bool shareable = node.family() != Family::input && node.family() != Family::parameter;
  const std::size_t hash = hash_of(node);
  for (auto [match, end] = by_hash_.equal_range(hash); shareable && match != end; ++match) {
    if (nodes_[match->second] == node) return match->second;
  }
  if (nodes_.size() == max_nodes) {
    fail("the traced graph is past the limit of {} nodes: compile it in parts", max_nodes);
  }
  if (shareable) by_hash_.emplace(hash, nodes_.size());
  nodes_.push_back(std::move(node));
  return nodes_.size() - 1;
}

std::vector<bool> live_nodes(const Graph& graph) {
  std::vector<bool> live(graph.size());
  for (const NodeId output : graph.outputs) live[output] = true;
  for (NodeId id = graph.size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const NodeId operand : graph[id].operands) live[operand] = true;
  }
  return live;
}

}  // namespace dropjit::jit
