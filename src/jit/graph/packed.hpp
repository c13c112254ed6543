#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// The graph of a root trace, kept for later in about a fifteenth of its memory. A node has room
/// for the highest rank and for every attribute, and seldom uses much of it.
class PackedGraph {
 public:
  explicit PackedGraph(const Graph& graph);

  Graph unpack() const;
  /// Whether they are one program, apart from the memory of the tensors that they captured.
  bool is_like(const PackedGraph& other) const;
  /// The memory that it holds, without that of the tensors that it captured.
  std::size_t bytes() const;

 private:
  std::vector<const Primitive*> primitives_;  ///< Of each node.
  std::vector<std::uint8_t> numbers_;         ///< The rest of each node, in LEB128.
  std::vector<std::string_view> labels_;
  std::vector<std::shared_ptr<const Tensor>> tensors_;
  std::vector<NodeId> inputs_;
  std::vector<NodeId> outputs_;
  std::vector<std::string> batching_;
};

}  // namespace dropjit::jit
