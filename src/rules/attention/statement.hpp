#pragma once

// The checks on an attention in a program's text. Its kernels trust all that call.hpp says.

#include "jit/graph/form.hpp"
#include "rules/attention/call.hpp"

namespace dropjit::rules::sdpa {

/// What follows the operands that all of attention's primitives share.
enum class Further : std::uint8_t { nothing, tangents, cotangent };

/// Throws `ValueError` unless the operands and the attributes are as call.hpp says.
Settings checked_settings(const jit::Statement& line, Further further);

}  // namespace dropjit::rules::sdpa
