#pragma once

#include <memory>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// `graph`, with each joint node that has no kernel for `hardware` replaced by the operations that
/// it stands for. Null if there is no such node.
std::shared_ptr<const Graph> expand_joints(const Graph& graph, const Hardware& hardware);

}  // namespace dropjit::jit
