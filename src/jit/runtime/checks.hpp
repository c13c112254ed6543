#pragma once

// The checks of a call that need its graph or its plan. A `Signature` makes the others.

#include "jit/plan/plan.hpp"
#include "jit/runtime/signature.hpp"

namespace dropjit::jit {

/// Throws unless `outputs` have the types of `results`, and no two elements of one coincide.
void check_output_types(std::string_view program, std::span<const Tensor> outputs,
                        std::span<const TensorType> results);

/// Throws if an operation refuses the value of a host scalar, such as a `p` above 1.
void check_scalars(const Plan& plan, std::span<const Argument> arguments);

/// All that a plan needs on every call: that, and that each tensor that the function captured is
/// on the call's device and overlaps no output.
void check_call(const Plan& plan, const CallRequest& request, Device device);

}  // namespace dropjit::jit
