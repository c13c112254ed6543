#pragma once

#include <dropjit/function.hpp>

#include "rules/attention/call.hpp"

namespace dropjit::rules::sdpa {

/// Records attention on operands that are laid out as call.hpp says.
Value record_attention(const Values& operands, const Settings& settings);

}  // namespace dropjit::rules::sdpa
