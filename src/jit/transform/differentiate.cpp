// vjp, jvp and grad. Each replays its function's graph, and then walks it with the derivative
// rules.
//
// A pullback refers to the forward pass's values, masks included, and never to a key. So a vmap
// around the pullback cannot mistake it for a new draw. The mask is not stored for it either: the
// planner recomputes the mask wherever it is used.

#include <dropjit/operations.hpp>
#include <dropjit/transforms.hpp>

#include "jit/graph/trace.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit {
namespace {

using namespace jit;

/// A function's graph, replayed in the running trace.
struct Forward {
  std::shared_ptr<const Graph> graph;
  std::vector<Value> values;
  /// For each node, whether it is a float that depends on a primal through a chain of floats.
  std::vector<bool> active;
  Values outputs;
  std::vector<NodeId> float_outputs;
};

std::shared_ptr<const Graph> trace_on(std::string_view transform, const Function& function,
                                      const Values& primals) {
  Trace trace(Trace::Kind::nested);
  Values inputs;
  for (const Value& primal : primals) {
    if (!is_floating(primal.dtype())) {
      fail<TypeError>("{}: primal {} must be floating-point, got {}", transform, inputs.size(),
                      primal.dtype());
    }
    inputs.push_back(trace.input(type_of(primal)));
  }
  return trace.finish(function.call(inputs));
}

Forward run_forward(std::string_view transform, const Function& function, const Values& primals) {
  Forward forward;
  forward.graph = trace_on(transform, function, primals);
  const Graph& graph = *forward.graph;
  forward.values = replay(graph, primals);
  forward.active.resize(graph.size());
  for (const NodeId input : graph.inputs) forward.active[input] = true;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.family() == Family::input) continue;
    forward.active[id] = (is_floating(node.type.dtype) || node.family() == Family::joint) &&
                         std::ranges::any_of(node.operands, [&](NodeId operand) -> bool {
                           return forward.active[operand];
                         });
  }
  for (const NodeId output : graph.outputs) {
    forward.outputs.push_back(forward.values[output]);
    if (is_floating(graph[output].type.dtype)) forward.float_outputs.push_back(output);
  }
  return forward;
}

Value full(const Type& type, const Value& scalar) {
  return broadcast_to(to(scalar, type.dtype), type.shape);
}

/// Adds `term` to `total`. An undefined `Value` stands for zero, so that a zero derivative costs
/// nothing, and is never multiplied by an infinity to give NaN.
void accumulate(Value& total, const Value& term) {
  if (term.defined()) total = total.defined() ? total + term : term;
}

/// A derivative for each node: `given` at the nodes `seeds`, and zero elsewhere.
std::vector<Value> seed(std::string_view transform, std::string_view noun, const Graph& graph,
                        const std::vector<NodeId>& seeds, const Values& given) {
  if (given.size() != seeds.size()) {
    fail<TypeError>("{}: expected {} {}s, got {}", transform, seeds.size(), noun, given.size());
  }
  std::vector<Value> derivatives(graph.size());
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    const Type& wanted = graph[seeds[index]].type;
    const Type got = type_of(given[index]);
    if (!got.weak && got.dtype != wanted.dtype) {
      fail<TypeError>("{}: {} {} must be {}, got {}", transform, noun, index, wanted, got);
    }
    if (!got.weak && got.shape != wanted.shape) {
      fail("{}: {} {} must be {}, got {}", transform, noun, index, wanted, got);
    }
    accumulate(derivatives[seeds[index]], got.weak ? full(wanted, given[index]) : given[index]);
  }
  return derivatives;
}

Values harvest(const Graph& graph, const std::vector<NodeId>& nodes,
               const std::vector<Value>& derivatives) {
  Values results;
  for (const NodeId id : nodes) {
    results.push_back(derivatives[id].defined() ? derivatives[id] : full(graph[id].type, 0.0));
  }
  return results;
}

/// The entries of `all` that belong to the results of a joint node.
std::span<const Value> at_results(const Graph& graph, NodeId joint, const std::vector<Value>& all) {
  return std::span(all).subspan(joint + 1, graph.result_count(joint));
}

void pull_back_joint(const Forward& forward, NodeId id, std::vector<Value>& cotangents) {
  const Graph& graph = *forward.graph;
  const Node& node = graph[id];
  const std::span<const Value> given = at_results(graph, id, cotangents);
  if (!forward.active[id] || std::ranges::none_of(given, &Value::defined)) return;
  const std::vector<bool> wanted = operands_of(node, forward.active);
  const Values shares = node.primitive->joint->vjp(
      {node, operands_of(node, forward.values), at_results(graph, id, forward.values)}, given,
      wanted);
  for (std::size_t which = 0; which < wanted.size(); ++which) {
    if (wanted[which]) accumulate(cotangents[node.operands[which]], shares.at(which));
  }
}

void push_forward_joint(const Forward& forward, NodeId id, std::vector<Value>& tangents) {
  const Graph& graph = *forward.graph;
  const Node& node = graph[id];
  const std::vector<Value> given = operands_of(node, tangents);
  if (std::ranges::none_of(given, &Value::defined)) return;
  const Values results = node.primitive->joint->jvp(
      {node, operands_of(node, forward.values), at_results(graph, id, forward.values)}, given);
  check_joint_results(graph, id, results);
  std::ranges::copy(results, &tangents[id + 1]);
}

Values pull_back(const Forward& forward, const Values& output_cotangents) {
  const Graph& graph = *forward.graph;
  std::vector<Value> cotangents =
      seed("pullback", "cotangent", graph, forward.float_outputs, output_cotangents);
  // For each node, its uses that wait to be passed to `vjp_together`.
  std::vector<std::vector<Use>> waiting(graph.size());
  for (NodeId id = graph.size(); id-- > 0;) {
    const Node& node = graph[id];
    if (const std::vector<Use>& uses = waiting[id]; !uses.empty()) {
      accumulate(cotangents[id], uses[0].node.primitive->vjp_together(forward.values[id], uses));
    }
    const RuleSource rules = rule_source(node.family());
    if (rules == RuleSource::joint) pull_back_joint(forward, id, cotangents);
    if (!cotangents[id].defined() || !forward.active[id] || rules != RuleSource::primitive)
      continue;
    if (node.primitive->vjp_together != nullptr) {
      waiting[node.operands[0]].push_back({node, cotangents[id]});
      continue;
    }
    const std::vector<Value> operands = operands_of(node, forward.values);
    for (std::size_t which = 0; which < operands.size(); ++which) {
      if (!forward.active[node.operands[which]]) continue;
      accumulate(cotangents[node.operands[which]],
                 node.primitive->vjp({node, operands, forward.values[id]}, which, cotangents[id]));
    }
  }
  return harvest(graph, graph.inputs, cotangents);
}

Values push_forward(const Forward& forward, const Values& input_tangents) {
  const Graph& graph = *forward.graph;
  std::vector<Value> tangents = seed("jvp", "tangent", graph, graph.inputs, input_tangents);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const RuleSource rules = rule_source(node.family());
    if (rules == RuleSource::joint) push_forward_joint(forward, id, tangents);
    if (!forward.active[id] || rules != RuleSource::primitive) continue;
    const std::vector<Value> operands = operands_of(node, forward.values);
    if (node.primitive->jvp_together != nullptr) {
      tangents[id] = node.primitive->jvp_together({node, operands, forward.values[id]},
                                                  operands_of(node, tangents));
      continue;
    }
    for (std::size_t which = 0; which < operands.size(); ++which) {
      const Value& tangent = tangents[node.operands[which]];
      if (!tangent.defined()) continue;
      accumulate(tangents[id],
                 node.primitive->jvp({node, operands, forward.values[id]}, which, tangent));
    }
  }
  return harvest(graph, forward.float_outputs, tangents);
}

}  // namespace

Vjp vjp(const Function& function, const Values& primals) {
  auto forward = std::make_shared<const Forward>(run_forward("vjp", function, primals));
  return {forward->outputs,
          [forward](const Values& cotangents) { return pull_back(*forward, cotangents); }};
}

Jvp jvp(const Function& function, const Values& primals, const Values& tangents) {
  const Forward forward = run_forward("jvp", function, primals);
  return {forward.outputs, push_forward(forward, tangents)};
}

Function grad(Function function, std::vector<int> argnums) {
  return [function = std::move(function), argnums = std::move(argnums)](const Values& arguments) {
    std::vector<std::size_t> positions;
    Values primals;
    for (const int argnum : argnums) {
      const auto count = static_cast<std::int64_t>(arguments.size());
      if (argnum < -count || argnum >= count) {
        fail("grad: argnums has {}, but there are {} arguments", argnum, count);
      }
      const auto position = static_cast<std::size_t>(argnum < 0 ? argnum + count : argnum);
      if (std::ranges::count(positions, position) != 0) {
        fail("grad: argnums [{}] names argument {} twice", join(argnums), position);
      }
      if (!is_floating(arguments[position].dtype())) {
        fail<TypeError>(
            "grad: argument {} must be floating-point, got {}: choose another with argnums",
            position, arguments[position].dtype());
      }
      positions.push_back(position);
      primals.push_back(arguments[position]);
    }

    const auto of_primals = [&](const Values& inputs) {
      Values all = arguments;
      for (std::size_t index = 0; index < inputs.size(); ++index) {
        all[positions[index]] = inputs[index];
      }
      return function.call(all);
    };
    const Forward forward = run_forward("grad", of_primals, primals);
    if (forward.outputs.size() != 1) {
      fail<TypeError>("grad: the function must return one value, got {}", forward.outputs.size());
    }
    if (forward.float_outputs.empty() || forward.outputs[0].rank() != 0) {
      fail<TypeError>("grad: the function must return a floating-point scalar, got {}",
                      type_of(forward.outputs[0]));
    }
    return pull_back(forward, {1.0});
  };
}

}  // namespace dropjit
