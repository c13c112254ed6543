#pragma once

#include <array>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "jit/graph/primitive.hpp"

namespace dropjit::jit {

/// The most nodes that one trace may record.
inline constexpr std::size_t max_nodes = 20'000;

/// The position of a node in its graph. Operands come before their users.
using NodeId = std::size_t;

struct Type {
  DType dtype = DType::float32;
  Shape shape{};
  bool weak = false;  ///< A host scalar, which takes on the dtype of the tensor that it meets.

  friend bool operator==(const Type&, const Type&) = default;
};

/// The type as "float32 [32, 768]".
std::string to_string(const Type& type);
/// Like `to_string`, but writes a host scalar as "float64 number".
std::string spelled_out(const Type& type);

/// What a primitive needs to know besides its operands.
struct Attributes {
  Dims dims{};
  std::array<std::uint64_t, 2> words{};
  std::string_view label{};  ///< A string literal, for errors and for `explain`.
  std::shared_ptr<const Tensor> tensor{};

  friend bool operator==(const Attributes&, const Attributes&) = default;
};

struct Node {
  const Primitive* primitive = nullptr;
  Type type;
  std::vector<NodeId> operands{};
  Attributes attributes{};

  Family family() const { return primitive->family; }
  friend bool operator==(const Node&, const Node&) = default;
};

/// The axis that a node works along, for primitives that keep it in `dims[0]`.
inline std::size_t axis_of(const Node& node) {
  return static_cast<std::size_t>(node.attributes.dims[0]);
}

/// The index map of a view whose axis `i` is axis `dims[i]` of its operand.
IndexMap permutation(const Node& node, const Shape& operand);

/// The values of a node's operands, given the value of every node before it.
template <class User, class T>
std::vector<T> operands_of(const User& node, const std::vector<T>& values) {
  std::vector<T> operands;
  operands.reserve(node.operands.size());
  for (const NodeId operand : node.operands) operands.push_back(values[operand]);
  return operands;
}

/// A closed program: values from outer traces enter only as inputs. Dead nodes stay until the graph
/// is planned, so that every draw and every probability is checked even if nothing uses it.
class Graph {
 public:
  /// An input that stands for a value of an outer trace.
  struct Capture {
    NodeId node;
    Value outer;
  };

  /// Appends a node, or returns an equal node that is already there. Inputs and parameters are
  /// never merged, since a kernel's text must not depend on whether their values happen to be
  /// equal.
  NodeId add(Node node);
  /// Makes room for `count` nodes in advance, since nodes are slow to move.
  void reserve(std::size_t count);

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  std::size_t size() const { return nodes_.size(); }
  /// How many results a joint node has. They are the nodes that follow it.
  std::size_t result_count(NodeId joint) const;
  /// The position of node `id` in `inputs`.
  std::size_t input_index(NodeId id) const;

  std::uint64_t root = 0;  ///< Identifies the root trace that this graph was recorded under.
  std::vector<NodeId> inputs;
  std::vector<Capture> captures;
  std::vector<NodeId> outputs;
  std::vector<std::string> batching;  ///< A line that describes each vmap applied in the graph.

 private:
  std::vector<Node> nodes_;
  std::unordered_multimap<std::size_t, NodeId> by_hash_;
};

/// For each node, whether some output depends on it.
std::vector<bool> live_nodes(const Graph& graph);

}  // namespace dropjit::jit
