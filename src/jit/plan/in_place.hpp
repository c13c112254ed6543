#pragma once

#include <span>

#include "jit/plan/details.hpp"

namespace dropjit::jit {

/// Whether no element of an argument is read after an output has overwritten it. Within a kernel
/// that holds only if it is read where it is written.
bool is_safe_in_place(std::span<const PlannedKernel> kernels, const PlanRequest& request);

}  // namespace dropjit::jit
