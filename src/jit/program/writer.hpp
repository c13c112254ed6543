#pragma once

#include <string>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// Writes a root trace's graph as text. `name` appears only in errors, and not in the text. Throws
/// `ValueError` if a captured tensor is not on the host, or if the text would be too long.
std::string write_program(const Graph& graph, std::string_view name);

}  // namespace dropjit::jit
