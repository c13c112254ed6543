#pragma once

#include <string>

#include "jit/plan/details.hpp"

namespace dropjit::jit {

/// The plan for a user to read: what `Compiled::explain` gives.
std::string explain(const PlanDetails& details);

}  // namespace dropjit::jit
