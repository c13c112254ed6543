#pragma once

#include "jit/plan/details.hpp"

namespace dropjit::jit {

/// Throws an `Error` that names the first fault of a plan: an access outside its memory, a
/// temporary that is read when it does not hold its value, a result that is not written exactly
/// once, or an argument that is read after an output has overwritten it.
void verify(const PlanDetails& details);

}  // namespace dropjit::jit
