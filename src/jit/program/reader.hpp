#pragma once

#include <memory>
#include <string_view>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// The verified graph of a program's text, which may come from anywhere. Throws `ValueError`, with
/// the line and the cause, if it is none.
std::shared_ptr<const Graph> read_program(std::string_view text);

}  // namespace dropjit::jit
