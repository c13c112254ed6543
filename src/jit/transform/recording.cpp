#include "jit/transform/recording.hpp"

#include "jit/graph/packed.hpp"
#include "jit/graph/trace.hpp"
#include "jit/text/format.hpp"

namespace dropjit::detail {

using namespace jit;

Recording::Recording(const Function& function, const Values& arguments)
    : signature_(signature(arguments)) {
  std::vector<Type> types;
  for (const Value& argument : arguments) types.push_back(type_of(argument));
  record(function, types);
}

Recording Recording::again(const Function& function) const {
  const Graph graph = graph_->unpack();
  std::vector<Type> types;
  types.reserve(graph.inputs.size());
  for (const NodeId input : graph.inputs) types.push_back(graph[input].type);
  Recording other;
  other.signature_ = signature_;
  other.record(function, types);
  return other;
}

bool Recording::is_like(const Recording& other) const { return graph_->is_like(*other.graph_); }

void Recording::record(const Function& function, const std::vector<Type>& types) {
  Trace trace(Trace::Kind::root);
  Values inputs;
  for (const Type& type : types) inputs.push_back(trace.input(type));
  const std::shared_ptr<const Graph> graph = trace.finish(function.call(inputs));
  graph_ = std::make_shared<PackedGraph>(*graph);

  std::vector<bool> live(graph->size());
  for (const NodeId output : graph->outputs) live[output] = true;
  for (NodeId id = graph->size(); id-- > 0;) {
    if (!live[id]) continue;
    for (const NodeId operand : (*graph)[id].operands) live[operand] = true;
  }
  for (const NodeId input : graph->inputs) used_.push_back(live[input]);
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
  const Graph graph = graph_->unpack();
  for (const std::string& line : graph.batching) Trace::current().describe_batching(line);
  const std::vector<Value> values = jit::replay(graph, arguments);
  Values results;
  for (const NodeId output : graph.outputs) results.push_back(values[output]);
  return results;
}

std::size_t Recording::bytes() const { return graph_->bytes(); }

}  // namespace dropjit::detail
