#pragma once

#include <string>
#include <vector>

namespace dropjit::jit::cuda {

/// The opening of every kernel's text: its comment, the type aliases, and its helpers.
std::string print_prelude(const std::vector<std::string>& comment, const std::string& helpers);

}  // namespace dropjit::jit::cuda
