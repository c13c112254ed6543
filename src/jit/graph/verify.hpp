#pragma once

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// Throws an `Error` that shows the first node that breaks the rules of its `Family`.
void verify(const Graph& graph);

}  // namespace dropjit::jit
