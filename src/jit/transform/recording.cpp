#include "jit/transform/recording.hpp"

#include <algorithm>

#include "jit/graph/trace.hpp"
#include "jit/text.hpp"

namespace dropjit::detail {

using namespace jit;

Recording::Recording(const Function& function, const Values& arguments)
    : signature_(signature(arguments)) {
  Trace trace(Trace::Kind::root);
  Values inputs;
  for (const Value& argument : arguments) inputs.push_back(trace.input(type_of(argument)));
  graph_ = trace.finish(function.call(inputs));
}

std::string Recording::signature(const Values& arguments) {
  std::vector<std::string> types;
  for (const Value& argument : arguments) {
    const Type type = type_of(argument);
    types.push_back(type.weak ? text("{} number", type.dtype) : to_string(type));
  }
  return join(types);
}

Values Recording::replay(const Values& arguments) const {
  if (const std::string given = signature(arguments); given != signature_) {
    fail<TypeError>("a function that was traced for ({}) got ({})", signature_, given);
  }
  for (const std::string& line : graph_->batching) Trace::current().describe_batching(line);
  const std::vector<Value> values = jit::replay(*graph_, arguments);
  Values results;
  for (const NodeId output : graph_->outputs) results.push_back(values[output]);
  return results;
}

bool Recording::depends_on(std::size_t argument) const {
  std::vector<bool> reached(graph_->size());
  const auto is_reached = [&](NodeId id) -> bool { return reached[id]; };
  reached[graph_->inputs.at(argument)] = true;
  for (NodeId id = 0; id < graph_->size(); ++id) {
    if (std::ranges::any_of((*graph_)[id].operands, is_reached)) reached[id] = true;
  }
  return std::ranges::any_of(graph_->outputs, is_reached);
}

}  // namespace dropjit::detail
