#pragma once

#include <string>
#include <vector>

namespace dropjit::jit::cuda {

/// What every kernel's text opens with: its comment, the names of types, and its helpers.
std::string print_prelude(const std::vector<std::string>& comment, const std::string& helpers);

}  // namespace dropjit::jit::cuda
