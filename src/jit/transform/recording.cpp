#include <dropjit/recording.hpp>

#include "jit/graph/packed.hpp"
#include "jit/graph/trace.hpp"
#include "jit/text/format.hpp"

namespace dropjit {
namespace {

using namespace jit;

std::vector<Type> argument_types(const Values& arguments) {
  std::vector<Type> types;
  for (const Value& argument : arguments) types.push_back(type_of(argument));
  return types;
}

std::string describe(const std::vector<Type>& types) {
  std::vector<std::string> words;
  words.reserve(types.size());
  for (const Type& type : types) words.push_back(spelled_out(type));
  return join(words);
}

std::shared_ptr<const Graph> trace_alone(const Function& function, const std::vector<Type>& types) {
  Trace trace(Trace::Kind::root);
  Values inputs;
  for (const Type& type : types) inputs.push_back(trace.input(type));
  return trace.finish(function.call(inputs));
}

}  // namespace

struct Recording::State {
  State(const Function& function, const std::vector<Type>& argument_types)
      : State(*trace_alone(function, argument_types), describe(argument_types)) {}

  State(const Graph& traced, std::string its_types) : graph(traced), types(std::move(its_types)) {
    const std::vector<bool> live = live_nodes(traced);
    for (const NodeId input : traced.inputs) used.push_back(live[input]);
  }

  PackedGraph graph;
  std::string types;
  std::vector<bool> used;  ///< For each argument, whether any result depends on it.
};

Recording::Recording(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Recording::Recording(const Function& function, const Values& arguments)
    : Recording(std::make_shared<State>(function, argument_types(arguments))) {}

std::string Recording::types_of(const Values& arguments) {
  return describe(argument_types(arguments));
}

Values Recording::replay(const Values& arguments) const {
  if (const std::string given = types_of(arguments); given != state_->types) {
    fail<TypeError>("a function that was traced for ({}) got ({})", state_->types, given);
  }
  return call_graph(state_->graph.unpack(), arguments);
}

Recording Recording::retrace(const Function& function) const {
  const Graph graph = state_->graph.unpack();
  std::vector<Type> types;
  types.reserve(graph.inputs.size());
  for (const NodeId input : graph.inputs) types.push_back(graph[input].type);
  return Recording(std::make_shared<State>(function, types));
}

bool Recording::is_like(const Recording& other) const {
  return state_->graph.is_like(other.state_->graph);
}

bool Recording::depends_on(std::size_t argument) const {
  if (argument >= state_->used.size()) {
    fail("depends_on: argument {} is out of range for {} arguments", argument, state_->used.size());
  }
  return state_->used[argument];
}

std::size_t Recording::bytes() const { return state_->graph.bytes(); }

}  // namespace dropjit
