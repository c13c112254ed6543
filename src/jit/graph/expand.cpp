#include "jit/graph/expand.hpp"

#include "jit/graph/trace.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

bool lacks_kernel(const Node& node, DeviceKind device) {
  return node.family() == Family::joint && node.primitive->joint->kernel_for(device) == nullptr;
}

std::shared_ptr<const Graph> expand_once(const Graph& graph, const Hardware& hardware) {
  Trace trace(Trace::Kind::root);
  std::vector<Value> values(graph.size());
  for (const NodeId input : graph.inputs) values[input] = trace.input(graph[input].type);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (values[id].defined()) continue;
    if (!lacks_kernel(node, hardware.device)) {
      values[id] = replay(node, operands_of(node, values));
      continue;
    }
    const auto expand = node.primitive->joint->expand;
    if (expand == nullptr) fail("{}: it does not run on this kind of device", node.primitive->name);
    const Values results = expand(node, operands_of(node, values), hardware);
    check_joint_results(graph, id, results);
    std::ranges::copy(results, &values[id + 1]);
  }
  return trace.finish(outputs_of(graph, values));
}

}  // namespace

std::shared_ptr<const Graph> expand_joints(const Graph& graph, const Hardware& hardware) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!lacks_kernel(graph[id], hardware.device)) continue;
    // An expansion may use other joint primitives.
    const std::shared_ptr<const Graph> once = expand_once(graph, hardware);
    const std::shared_ptr<const Graph> again = expand_joints(*once, hardware);
    return again ? again : once;
  }
  return nullptr;
}

}  // namespace dropjit::jit
