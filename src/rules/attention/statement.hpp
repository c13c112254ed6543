#pragma once

// Validates an attention that is read from a program's text. The kernels assume everything that
// call.hpp says of their operands, and check none of it.

#include "jit/graph/form.hpp"
#include "rules/attention/call.hpp"

namespace dropjit::rules::sdpa {

/// What follows the operands that all of attention's primitives share.
enum class Further : std::uint8_t { nothing, tangents, cotangent };

/// Throws `ValueError` unless the operands and the attributes are as call.hpp says.
Settings checked_settings(const jit::Statement& line, Further further);

}  // namespace dropjit::rules::sdpa
