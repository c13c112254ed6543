#pragma once

#include <span>

#include "jit/plan/details.hpp"

namespace dropjit::jit {

/// Whether the kernels never read an element of an argument after an output has overwritten it. A
/// kernel that does both is safe only if it reads each element at the index at which it writes that
/// element.
bool is_safe_in_place(std::span<const PlannedKernel> kernels, const PlanRequest& request);

}  // namespace dropjit::jit
