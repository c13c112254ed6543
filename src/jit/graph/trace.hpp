#pragma once

#include <dropjit/function.hpp>

#include <map>
#include <optional>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// While a `Trace` exists, the operations that this thread applies are recorded in its graph.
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
  /// The node for `value` in this trace. A value of an outer trace is captured as a new input.
  NodeId bind(const Value& value);
  /// Whether `value` was made while tracing the same compiled function.
  bool shares_root(const Value& value) const;
  /// Notes a vmap in the description of the program that is being compiled.
  void describe_batching(std::string line);
  /// Sets the graph's outputs, and returns the graph.
  std::shared_ptr<const Graph> finish(const Values& outputs);

 private:
  /// Whether `value` belongs to this trace or to one that it can capture from.
  bool sees(const Value& value) const;

  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  std::map<std::pair<const Graph*, NodeId>, NodeId> captured_;
  Trace* previous_;
  Trace* outer_;
};

/// The node that made `value`. It is a copy, since recording more nodes may move a graph's nodes.
Node node_of(const Value& value);
Type type_of(const Value& value);
/// Operand `which` of the node that made `value`.
Value operand_of(const Value& value, std::size_t which);

/// Applies a primitive in the running trace.
Value record(const Primitive& primitive, const Type& type, const std::vector<Value>& operands = {},
             const Attributes& attributes = {});

/// Applies a joint primitive, and returns a value for each type in `results`. None may be a key.
Values record_joint(const Primitive& primitive, const std::vector<Type>& results,
                    const std::vector<Value>& operands, const Attributes& attributes = {});

/// Applies `node`, which belongs to another graph, in the running trace.
Value replay(const Node& node, const std::vector<Value>& operands);
/// Applies a whole graph to `inputs`, and gives the value of each of its nodes.
std::vector<Value> replay(const Graph& graph, const Values& inputs);

/// The values of a graph's outputs, given the value of each of its nodes.
Values outputs_of(const Graph& graph, const std::vector<Value>& values);

/// Applies the graph of another root trace to `inputs`, and gives its outputs.
Values call_graph(const Graph& graph, const Values& inputs);

/// Throws unless `values`, which a rule of joint node `id` returned, have its results' types.
void check_joint_results(const Graph& graph, NodeId id, std::span<const Value> values);

/// A host scalar with these bits, which may be compiled into a kernel's text.
Value constant(DType dtype, std::uint64_t bits);
/// A scalar or key that is known in the trace, but reaches kernels in launch words.
Value parameter(const Type& type, std::array<std::uint64_t, 2> words, std::string_view label);
/// Turns `value` into a parameter if it is a constant, so that another number needs no new kernel.
Value passed_at_launch(const Value& value, std::string_view label);
/// An int64 value: the sum of each index times its stride.
Value iota(const Shape& shape, const Strides& strides);

/// The number that a host scalar of `dtype` with these bits stands for.
double scalar_value(DType dtype, std::uint64_t bits);
/// The numeric value of `value`, if it is a constant in the trace.
std::optional<double> constant_of(const Value& value);

/// The type that a tensor has in a trace. A key is one element there, so keys lose their last axis,
/// of extent 2.
Type traced_type(const Tensor& tensor);
/// The reverse of `traced_type`.
TensorType tensor_type(const Type& type);

}  // namespace dropjit::jit
