#pragma once

#include <string>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// The text of a root trace's graph. Errors call the program `name`, which is no part of the text.
/// Throws `ValueError` if it captured a tensor that is not on the host, or too many bytes.
std::string write_program(const Graph& graph, std::string_view name);

}  // namespace dropjit::jit
