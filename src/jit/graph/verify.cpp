#include "jit/graph/verify.hpp"

#include <algorithm>

#include "jit/graph/dump.hpp"
#include "jit/graph/trace.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// Whether `map` takes every index of `shape` to a valid index of `operand`.
bool stays_inside(const IndexMap& map, const Shape& shape, const Shape& operand) {
  if (map.axis.size() != shape.size() || map.start.size() != operand.size()) return false;
  if (element_count(shape) == 0) return true;
  Dims lowest = map.start;
  Dims highest = map.start;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (map.axis[axis] == IndexMap::nowhere) continue;
    const auto moved = static_cast<std::size_t>(map.axis[axis]);
    if (moved >= operand.size()) return false;
    const std::int64_t reach = map.step[axis] * (shape[axis] - 1);
    (reach < 0 ? lowest : highest)[moved] += reach;
  }
  return std::ranges::all_of(lowest, [](std::int64_t index) { return index >= 0; }) &&
         std::ranges::equal(highest, operand, std::less());
}

/// Whether the node's axes and shape suit a reduction of `operand`. A reduced axis has extent 1 in
/// the result, or one element for each block once the planner has staged the reduction.
bool is_reduction_of(const Node& node, const Shape& operand) {
  const Dims& axes = node.attributes.dims;
  const auto block = static_cast<std::int64_t>(node.attributes.words[1]);
  Shape left = operand;
  std::int64_t previous = -1;
  for (const std::int64_t axis : axes) {
    if (axis <= std::exchange(previous, axis) || axis >= std::ssize(operand)) return false;
    const auto at = static_cast<std::size_t>(axis);
    if (operand[at] < 2) return false;
    left[at] = block == 0 ? 1 : divide_up(operand[at], block);
  }
  return !axes.empty() && node.type.shape == left;
}

bool is_cat_of_operands(const Graph& graph, const Node& node) {
  const Dims& dims = node.attributes.dims;
  if (dims.size() != 1 || dims[0] < 0 || dims[0] >= std::ssize(node.type.shape)) return false;
  const auto axis = static_cast<std::size_t>(dims[0]);
  std::int64_t extent = 0;
  for (const NodeId operand : node.operands) {
    Type type = graph[operand].type;
    if (type.shape.size() <= axis || type.shape[axis] == 0) return false;
    extent += std::exchange(type.shape[axis], node.type.shape[axis]);
    if (type != node.type) return false;
  }
  return extent == node.type.shape[axis];
}

bool is_packed_form(const Type& bits, const Type& mask) {
  if (bits.dtype != DType::uint8 || mask.dtype != DType::boolean || mask.shape.empty())
    return false;
  const std::size_t last = mask.shape.size() - 1;
  return bits.shape == inserted(removed(mask.shape, last), last, divide_up(mask.shape[last], 8));
}

bool suits_family(const Graph& graph, NodeId id) {
  const auto& [primitive, type, operands, attributes] = graph[id];
  const bool is_leaf = operands.empty();
  const bool is_unary = operands.size() == 1;
  const Node& first = graph[is_leaf ? id : operands[0]];
  const bool keeps_dtype = is_unary && first.type.dtype == type.dtype;
  switch (primitive->family) {
    case Family::input: return is_leaf;
    case Family::constant:
    case Family::parameter: return is_leaf && type.shape.empty();
    case Family::captured:
      return is_leaf && attributes.tensor && traced_type(*attributes.tensor) == type;
    case Family::iota:
      return is_leaf && type.dtype == DType::int64 && attributes.dims.size() == type.shape.size();
    case Family::pointwise:
      return !is_leaf && primitive->body != nullptr &&
             std::ranges::all_of(operands, [&](NodeId operand) {
               return graph[operand].type.shape == graph[id].type.shape;
             });
    case Family::view:
      return keeps_dtype && stays_inside(primitive->index_map(graph[id], first.type.shape),
                                         type.shape, first.type.shape);
    case Family::reshape:
      return keeps_dtype && element_count(type.shape) == element_count(first.type.shape);
    case Family::cat: return !is_leaf && is_cat_of_operands(graph, graph[id]);
    case Family::reduce: return keeps_dtype && is_reduction_of(graph[id], first.type.shape);
    case Family::barrier: return keeps_dtype && type.shape == first.type.shape;
    case Family::pack: return is_unary && is_packed_form(type, first.type);
    case Family::unpack:
      return is_unary && first.family() == Family::barrier && is_packed_form(first.type, type);
    case Family::joint: return primitive->joint != nullptr && graph.result_count(id) > 0;
    case Family::result:
      return is_unary && first.family() == Family::joint && !is_key(type.dtype) &&
             attributes.dims == Dims{static_cast<std::int64_t>(id - operands[0] - 1)};
  }
  return false;
}

/// Describes the node's fault. Empty if the node is valid.
std::string_view fault_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  for (const NodeId operand : node.operands) {
    if (operand >= id) return "an operand does not come before it";
    if (graph[operand].family() == Family::joint && node.family() != Family::result) {
      return "only a result may use a joint node";
    }
  }
  if (node.type.weak && !node.type.shape.empty()) return "a host scalar has no axes";
  return suits_family(graph, id) ? "" : "its operands and its type do not suit its family";
}

[[noreturn]] void refuse(std::string_view fault) {
  fail<Error>("dropjit made an invalid graph: {}", fault);
}

}  // namespace

void verify(const Graph& graph) {
  std::vector<NodeId> inputs;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const std::string_view fault = fault_of(graph, id);
    if (!fault.empty()) refuse(text("{}: {}", dump(graph, id), fault));
    if (graph[id].family() == Family::input) inputs.push_back(id);
  }
  std::vector<NodeId> listed = graph.inputs;
  for (const Graph::Capture& capture : graph.captures) listed.push_back(capture.node);
  if (!std::ranges::is_permutation(inputs, listed))
    refuse("its list of inputs does not match its input nodes");
  for (const NodeId output : graph.outputs) {
    if (output >= graph.size() || graph[output].family() == Family::joint) {
      refuse(text("its output %{} is no value", output));
    }
  }
}

}  // namespace dropjit::jit
