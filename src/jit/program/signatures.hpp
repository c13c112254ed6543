#pragma once

#include "jit/graph/form.hpp"

namespace dropjit::jit {

/// Throws unless the statement has the operands, results and dtypes that `signature` asks for.
/// `Form` explains the letters.
void check_signature(std::string_view signature, const Statement& statement);

}  // namespace dropjit::jit
