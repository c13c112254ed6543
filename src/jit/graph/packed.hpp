#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// A compact copy of a root trace's graph, in about a fifteenth of the memory. A `Node` has room
/// for the highest rank and for every attribute, and most nodes use little of that room.
class PackedGraph {
 public:
  explicit PackedGraph(const Graph& graph);

  Graph unpack() const;
  /// Whether the two graphs are the same program, ignoring the data of their captured tensors.
  bool is_like(const PackedGraph& other) const;
  /// The memory that this object holds, not counting the data of captured tensors.
  std::size_t bytes() const;

 private:
  std::vector<const Primitive*> primitives_;  ///< Each node's primitive.
  std::vector<std::uint8_t> numbers_;         ///< The rest of each node, in LEB128.
  std::vector<std::string_view> labels_;
  std::vector<std::shared_ptr<const Tensor>> tensors_;
  std::vector<NodeId> inputs_;
  std::vector<NodeId> outputs_;
  std::vector<std::string> batching_;
};

}  // namespace dropjit::jit
