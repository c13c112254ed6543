#pragma once

#include <memory>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// Returns `graph` with each joint node that has no custom kernel for `hardware` expanded into
/// other primitives. Returns null if there is no such node.
std::shared_ptr<const Graph> expand_joints(const Graph& graph, const Hardware& hardware);

}  // namespace dropjit::jit
