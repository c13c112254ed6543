#include <dropjit/program.hpp>

#include "jit/graph/packed.hpp"
#include "jit/graph/trace.hpp"
#include "jit/program/reader.hpp"
#include "jit/program/syntax.hpp"
#include "jit/text/format.hpp"

namespace dropjit {
namespace {

using namespace jit;

/// Throws unless an argument has the type that the program expects. A tensor of rank 0 is accepted
/// in place of a host scalar, so that vmap can give each member its own value.
void check_argument(std::size_t index, const Type& wanted, const Type& given) {
  const bool is_of_kind = given.dtype == wanted.dtype && (wanted.weak || !given.weak);
  if (is_of_kind && given.shape == wanted.shape) return;
  const std::string message = text("argument {} of the loaded program must be {}, got {}", index,
                                   spelling_of(wanted), spelling_of(given));
  if (is_of_kind) throw ValueError(message);
  throw TypeError(message);
}

}  // namespace

struct Program::State {
  explicit State(const Graph& read) : graph(read) {
    for (const NodeId input : read.inputs) {
      parameters.push_back({tensor_type(read[input].type), read[input].type.weak});
    }
  }

  PackedGraph graph;
  std::vector<ParameterType> parameters;
};

Program::Program(std::shared_ptr<const State> state) : state_(std::move(state)) {}

const std::vector<ParameterType>& Program::parameters() const { return state_->parameters; }

Values Program::operator()(const Values& arguments) const {
  const Graph graph = state_->graph.unpack();
  detail::check_arity(graph.inputs.size(), arguments.size());
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    check_argument(index, graph[graph.inputs[index]].type, type_of(arguments[index]));
  }
  return call_graph(graph, arguments);
}

Program load(std::string_view text) {
  return Program(std::make_shared<Program::State>(*read_program(text)));
}

}  // namespace dropjit
