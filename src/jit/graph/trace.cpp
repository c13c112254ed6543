#include "jit/graph/trace.hpp"

#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit {
namespace jit {

struct ValueAccess {
  static Value make(std::shared_ptr<Graph> graph, NodeId node) {
    Value value;
    value.graph_ = std::move(graph);
    value.node_ = node;
    return value;
  }
  static const std::shared_ptr<Graph>& graph(const Value& value) {
    if (!value.defined()) fail("a default-constructed Value was used: it holds nothing");
    return value.graph_;
  }
  static NodeId id(const Value& value) { return value.node_; }
  static const Node& node(const Value& value) { return (*graph(value))[value.node_]; }
};

namespace {

constexpr Primitive input_primitive{.name = "input", .family = Family::input};
constexpr Primitive constant_primitive{.name = "constant", .family = Family::constant};
constexpr Primitive parameter_primitive{.name = "parameter", .family = Family::parameter};
constexpr Primitive captured_primitive{.name = "captured", .family = Family::captured};
constexpr Primitive iota_primitive{.name = "position", .family = Family::iota};
constexpr Primitive result_primitive{.name = "result", .family = Family::result};

thread_local Trace* innermost = nullptr;

}  // namespace

Trace::Trace(Kind kind) : previous_(innermost), outer_(kind == Kind::root ? nullptr : &current()) {
  static std::atomic<std::uint64_t> roots{0};
  graph_->root = outer_ != nullptr ? outer_->graph_->root : ++roots;
  innermost = this;
}

Trace::~Trace() { innermost = previous_; }

bool Trace::running() { return innermost != nullptr; }

Trace& Trace::current() {
  if (!running()) fail("operations on values work only inside a function given to Runtime::jit");
  return *innermost;
}

Value Trace::input(const Type& type) {
  graph_->inputs.push_back(graph_->add({&input_primitive, type}));
  return ValueAccess::make(graph_, graph_->inputs.back());
}

Value Trace::add(Node node) { return ValueAccess::make(graph_, graph_->add(std::move(node))); }

bool Trace::sees(const Value& value) const {
  return ValueAccess::graph(value) == graph_ || (outer_ != nullptr && outer_->sees(value));
}

bool Trace::shares_root(const Value& value) const {
  return ValueAccess::graph(value)->root == graph_->root;
}

NodeId Trace::bind(const Value& value) {
  const Graph* home = ValueAccess::graph(value).get();
  if (home == graph_.get()) return ValueAccess::id(value);
  const Node& node = ValueAccess::node(value);
  if (node.family() == Family::constant) return graph_->add(node);
  if (!sees(value)) {
    fail("a value ({}) was used outside the function that was traced to make it", node.type);
  }
  const auto [place, is_new] = captured_.try_emplace({home, ValueAccess::id(value)});
  if (is_new) {
    place->second = graph_->add({&input_primitive, node.type});
    graph_->captures.push_back({place->second, value});
  }
  return place->second;
}

void Trace::describe_batching(std::string line) {
  if (outer_ != nullptr) return outer_->describe_batching(std::move(line));
  if (std::ranges::count(graph_->batching, line) == 0) graph_->batching.push_back(std::move(line));
}

std::shared_ptr<const Graph> Trace::finish(const Values& outputs) {
  for (const Value& output : outputs) graph_->outputs.push_back(bind(output));
  return graph_;
}

Node node_of(const Value& value) { return ValueAccess::node(value); }

Type type_of(const Value& value) { return ValueAccess::node(value).type; }

Value operand_of(const Value& value, std::size_t which) {
  return ValueAccess::make(ValueAccess::graph(value), ValueAccess::node(value).operands[which]);
}

Value record(const Primitive& primitive, const Type& type, const std::vector<Value>& operands,
             const Attributes& attributes) {
  Trace& trace = Trace::current();
  Node node{.primitive = &primitive, .type = type, .attributes = attributes};
  node.operands.reserve(operands.size());
  for (const Value& operand : operands) node.operands.push_back(trace.bind(operand));
  return trace.add(std::move(node));
}

Values record_joint(const Primitive& primitive, const std::vector<Type>& results,
                    const std::vector<Value>& operands, const Attributes& attributes) {
  const Value joint = record(primitive, {DType::boolean}, operands, attributes);
  Values values;
  for (const Type& type : results) {
    values.push_back(record(result_primitive, type, {joint}, {.dims = {std::ssize(values)}}));
  }
  return values;
}

Value replay(const Node& node, const std::vector<Value>& operands) {
  Type type = node.type;
  // A key that derives from a saved key is a saved key too.
  if (type.dtype == DType::uint64 && !operands.empty()) type.dtype = operands[0].dtype();
  return record(*node.primitive, type, operands, node.attributes);
}

std::vector<Value> replay(const Graph& graph, const Values& inputs) {
  std::vector<Value> values(graph.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    values[graph.inputs[index]] = inputs[index];
  }
  for (const auto& [node, outer] : graph.captures) values[node] = outer;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].family() == Family::input) continue;
    values[id] = replay(graph[id], operands_of(graph[id], values));
  }
  return values;
}

Values outputs_of(const Graph& graph, const std::vector<Value>& values) {
  Values outputs;
  for (const NodeId output : graph.outputs) outputs.push_back(values[output]);
  return outputs;
}

Values call_graph(const Graph& graph, const Values& inputs) {
  for (const std::string& line : graph.batching) Trace::current().describe_batching(line);
  return outputs_of(graph, replay(graph, inputs));
}

void check_joint_results(const Graph& graph, NodeId id, std::span<const Value> values) {
  bool agree = values.size() == graph.result_count(id);
  for (std::size_t index = 0; agree && index < values.size(); ++index) {
    agree = !values[index].defined() || type_of(values[index]) == graph[id + 1 + index].type;
  }
  if (!agree) fail<Error>("a rule of {} gave values unlike its results", graph[id].primitive->name);
}

Value constant(DType dtype, std::uint64_t bits) {
  return record(constant_primitive, {.dtype = dtype, .weak = true}, {}, {.words = {bits, 0}});
}

Value parameter(const Type& type, std::array<std::uint64_t, 2> words, std::string_view label) {
  return record(parameter_primitive, type, {}, {.words = words, .label = label});
}

Value passed_at_launch(const Value& value, std::string_view label) {
  const Node node = node_of(value);
  if (node.family() != Family::constant) return value;
  return parameter(node.type, node.attributes.words, label);
}

Value iota(const Shape& shape, const Strides& strides) {
  return record(iota_primitive, {DType::int64, shape}, {}, {.dims = strides});
}

double scalar_value(DType dtype, std::uint64_t bits) {
  return dtype == DType::float64 ? std::bit_cast<double>(bits)
                                 : static_cast<double>(static_cast<std::int64_t>(bits));
}

std::optional<double> constant_of(const Value& value) {
  const Node& node = ValueAccess::node(value);
  if (node.family() != Family::constant) return std::nullopt;
  return scalar_value(node.type.dtype, node.attributes.words[0]);
}

Type traced_type(const Tensor& tensor) {
  return {tensor.dtype(),
          is_key(tensor.dtype()) ? removed(tensor.shape(), tensor.rank() - 1) : tensor.shape()};
}

TensorType tensor_type(const Type& type) {
  return {type.dtype, is_key(type.dtype) ? inserted(type.shape, type.shape.size(), 2) : type.shape};
}

}  // namespace jit

Value::Value(const Tensor& tensor)
    : Value(jit::record(jit::captured_primitive, jit::traced_type(tensor), {},
                        {.tensor = std::make_shared<const Tensor>(tensor)})) {}

Value Value::from_float(double scalar) {
  // Every NaN becomes the same constant, whatever its sign and payload.
  if (std::isnan(scalar)) scalar = std::numeric_limits<double>::quiet_NaN();
  return jit::constant(DType::float64, std::bit_cast<std::uint64_t>(scalar));
}

Value Value::from_integer(std::int64_t scalar, DType dtype) {
  return jit::constant(dtype, static_cast<std::uint64_t>(scalar));
}

DType Value::dtype() const { return jit::ValueAccess::node(*this).type.dtype; }

Shape Value::shape() const { return jit::ValueAccess::node(*this).type.shape; }

void detail::check_arity(std::size_t parameters, std::size_t arguments) {
  if (parameters != arguments) {
    jit::fail<TypeError>("the function takes {} arguments, got {}", parameters, arguments);
  }
}

}  // namespace dropjit
