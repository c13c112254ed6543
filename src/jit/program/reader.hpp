#pragma once

#include <memory>
#include <string_view>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// Parses a program's text, which need not be trusted, and returns its verified graph. Throws
/// `ValueError`, with the line and the cause, if the text is not a valid program.
std::shared_ptr<const Graph> read_program(std::string_view text);

}  // namespace dropjit::jit
