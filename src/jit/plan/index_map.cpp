#include "jit/plan/index_map.hpp"

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

IndexMap constant_map(std::size_t from_rank, const Dims& start) {
  return {filled(from_rank, IndexMap::nowhere), filled(from_rank, 0), start};
}

std::optional<IndexMap> splitting_map(const Shape& result, const Shape& operand) {
  IndexMap map = constant_map(result.size(), filled(operand.size(), 0));
  if (element_count(result) == 0) return map;

  std::size_t axis = operand.size();
  std::int64_t left = 1;  // How much of the operand's axis is still to be split off.
  for (std::size_t part = result.size(); part-- > 0;) {
    if (result[part] == 1) continue;
    while (left == 1) left = operand[--axis];
    if (left % result[part] != 0) return std::nullopt;
    map.axis[part] = static_cast<std::int64_t>(axis);
    map.step[part] = operand[axis] / left;
    left /= result[part];
  }
  return map;
}

}  // namespace

IndexMap identity_map(const Shape& shape) {
  IndexMap map = constant_map(shape.size(), filled(shape.size(), 0));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    map.axis[axis] = static_cast<std::int64_t>(axis);
    map.step[axis] = 1;
  }
  return map;
}

IndexMap compose(const IndexMap& outer, const IndexMap& inner) {
  IndexMap map = constant_map(outer.axis.size(), inner.start);
  for (std::size_t axis = 0; axis < outer.axis.size(); ++axis) {
    if (outer.axis[axis] == IndexMap::nowhere) continue;
    const auto middle = static_cast<std::size_t>(outer.axis[axis]);
    if (inner.axis[middle] == IndexMap::nowhere) continue;
    map.axis[axis] = inner.axis[middle];
    map.step[axis] = outer.step[axis] * inner.step[middle];
  }
  for (std::size_t middle = 0; middle < outer.start.size(); ++middle) {
    if (inner.axis[middle] == IndexMap::nowhere) continue;
    map.start[static_cast<std::size_t>(inner.axis[middle])] +=
        outer.start[middle] * inner.step[middle];
  }
  return map;
}

std::optional<IndexMap> operand_map(const Graph& graph, const Node& node) {
  const Shape& operand = graph[node.operands[0]].type.shape;
  if (node.family() == Family::view) return node.primitive->index_map(node, operand);
  return splitting_map(node.type.shape, operand);
}

Affine offset_of(const IndexMap& index, const Strides& strides) {
  Affine offset{filled(index.axis.size(), 0)};
  for (std::size_t axis = 0; axis < index.axis.size(); ++axis) {
    if (index.axis[axis] == IndexMap::nowhere) continue;
    offset.strides[axis] = index.step[axis] * strides[static_cast<std::size_t>(index.axis[axis])];
  }
  for (std::size_t axis = 0; axis < index.start.size(); ++axis) {
    offset.start += index.start[axis] * strides[axis];
  }
  return offset;
}

}  // namespace dropjit::jit
