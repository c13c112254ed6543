#pragma once

// A reshape that merges axes cannot be read through, but it can be written through. So pointwise
// work that follows one is better done before it. That is how values are interleaved: a stack, and
// then a reshape.

#include <map>
#include <vector>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// The pointwise nodes that should be computed in the shape of such a stack, and that shape.
std::map<NodeId, Shape> unmerged_shapes(const Graph& graph, const std::vector<bool>& live);

}  // namespace dropjit::jit
