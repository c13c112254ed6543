#pragma once

#include <string>

#include "jit/plan/details.hpp"

namespace dropjit::jit {

/// The plan for a developer to read: the workspace, and each kernel's nodes and accesses. An access
/// is shown as `start + strides`, in elements, with a stride for each axis of the kernel's shape.
std::string dump(const PlanDetails& details);

}  // namespace dropjit::jit
