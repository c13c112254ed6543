#pragma once

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// Throws an `Error` that shows the first node to break what its `Family` promises.
void verify(const Graph& graph);

}  // namespace dropjit::jit
