#pragma once

#include <string>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// The graph's inputs and live nodes for people to read, one a line.
std::string dump(const Graph& graph);

/// One node, as `%5 = multiply %1, %4 : float32 [4, 8]`.
std::string dump(const Graph& graph, NodeId id);

/// What a node does, without its operands: `multiply`, `sum [1]`, `constant 0.5`.
std::string operation_of(const Graph& graph, NodeId id);

}  // namespace dropjit::jit
