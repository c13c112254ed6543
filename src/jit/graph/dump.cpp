#include "jit/graph/dump.hpp"

#include "jit/graph/trace.hpp"
#include "jit/tensor/dtypes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

std::string number_of(const Node& node) {
  const auto [first, second] = node.attributes.words;
  if (is_key(node.type.dtype)) return text("({}, {})", first, second);
  if (is_floating(node.type.dtype)) return text("{}", scalar_value(node.type.dtype, first));
  return text("{}", static_cast<std::int64_t>(first));
}

std::string names_of(const std::vector<NodeId>& nodes) {
  std::vector<std::string> names;
  names.reserve(nodes.size());
  for (const NodeId id : nodes) names.push_back(text("%{}", id));
  return join(names);
}

}  // namespace

std::string operation_of(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const std::string_view name = node.primitive->name;
  const Dims& dims = node.attributes.dims;
  switch (node.family()) {
    case Family::input: return text("{} {}", name, graph.input_index(id));
    case Family::constant: return text("{} {}", name, number_of(node));
    case Family::parameter: return text("{} {}={}", name, node.attributes.label, number_of(node));
    case Family::captured:
    case Family::iota:
    case Family::pointwise:
    case Family::view:
    case Family::reshape:
    case Family::cat:
    case Family::reduce:
    case Family::barrier:
    case Family::pack:
    case Family::unpack:
    case Family::joint:
    case Family::result: break;
  }
  return dims.empty() ? std::string(name) : text("{} {}", name, dims);
}

std::string dump(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  std::string line = text("%{} = {}", id, operation_of(graph, id));
  if (!node.operands.empty()) line += " " + names_of(node.operands);
  return node.family() == Family::joint ? line : text("{} : {}", line, spelled_out(node.type));
}

std::string dump(const Graph& graph) {
  const std::vector<bool> live = live_nodes(graph);
  std::string lines;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (live[id] || graph[id].family() == Family::input) lines += dump(graph, id) + "\n";
  }
  return lines + text("return {}\n", graph.outputs.empty() ? "nothing" : names_of(graph.outputs));
}

}  // namespace dropjit::jit
