#pragma once

// A program interleaves values with a `stack` and then a reshape that merges axes. A kernel can
// write through such a reshape, but cannot read through it. So pointwise work that follows the
// reshape is better done before it.

#include <map>
#include <vector>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// Maps each pointwise node that should move before such a reshape to the shape of the stack.
std::map<NodeId, Shape> unmerged_shapes(const Graph& graph, const std::vector<bool>& live);

}  // namespace dropjit::jit
