#pragma once

#include <dropjit/function.hpp>

#include <map>
#include <optional>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// While it lives, this thread's operations are recorded in its graph.
class Trace {
 public:
  enum class Kind : std::uint8_t {
    root,    ///< A function that is being compiled. It sees no other trace.
    nested,  ///< A function that is being transformed. It may capture values of outer traces.
  };

  explicit Trace(Kind kind);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// This thread's innermost trace. Throws if there is none.
  static Trace& current();
  static bool running();

  Value input(const Type& type);
  Value add(Node node);
  /// The node for `value` in this trace, captured if it belongs to an outer one.
  NodeId bind(const Value& value);
  /// Whether `value` was made while tracing the same compiled function.
  bool shares_root(const Value& value) const;
  /// Notes a vmap in the description of the program that is being compiled.
  void describe_batching(std::string line);
  /// The graph, with these outputs.
  std::shared_ptr<const Graph> finish(const Values& outputs);

 private:
  /// Whether `value` belongs to this trace or to one that it can capture from.
  bool sees(const Value& value) const;

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::map<std::pair<const Graph*, NodeId>, NodeId> captured_;
  Trace* previous_;
  Trace* outer_;
};

/// A copy, since recording may move a graph's nodes.
Node node_of(const Value& value);
Type type_of(const Value& value);
/// Operand `which` of the node that made `value`.
Value operand_of(const Value& value, std::size_t which);

/// Applies a primitive in the running trace.
Value record(const Primitive& primitive, const Type& type, const std::vector<Value>& operands = {},
             const Attributes& attributes = {});

/// Applies a joint primitive, and gives a value for each of `results`, which may not be keys.
Values record_joint(const Primitive& primitive, const std::vector<Type>& results,
                    const std::vector<Value>& operands, const Attributes& attributes = {});

/// Applies `node`, which is of another graph, in the running trace.
Value replay(const Node& node, const std::vector<Value>& operands);
/// Applies a whole graph to `inputs`, and gives the value of each of its nodes.
std::vector<Value> replay(const Graph& graph, const Values& inputs);

/// The values of a graph's outputs, given that of each of its nodes.
Values outputs_of(const Graph& graph, const std::vector<Value>& values);

/// Applies the graph of another root trace to `inputs`, and gives its outputs.
Values call_graph(const Graph& graph, const Values& inputs);

/// Throws unless a rule of joint node `id` has given `values` of its results' dtypes and shapes.
void check_joint_results(const Graph& graph, NodeId id, std::span<const Value> values);

/// A host scalar with these bits, which a kernel may hold in its text.
Value constant(DType dtype, std::uint64_t bits);
/// A scalar or key that is known now, but reaches kernels as launch words.
Value parameter(const Type& type, std::array<std::uint64_t, 2> words, std::string_view label);
/// `value`, as a parameter if it is a constant: another number then compiles nothing.
Value passed_at_launch(const Value& value, std::string_view label);
/// An int64 value: the sum of each index times its stride.
Value iota(const Shape& shape, const Strides& strides);

/// The number that a host scalar of `dtype` with these bits stands for.
double scalar_value(DType dtype, std::uint64_t bits);
/// The number that `value` is, if it is a trace-time constant.
std::optional<double> constant_of(const Value& value);

/// The type that a tensor has in a trace. For keys, that leaves out the trailing 2.
Type traced_type(const Tensor& tensor);
/// The reverse.
TensorType tensor_type(const Type& type);

}  // namespace dropjit::jit
