#pragma once

// The checks of a call that need its graph or its plan. A `Signature` makes the others.

#include "jit/plan/plan.hpp"
#include "jit/runtime/signature.hpp"

namespace dropjit::jit {

/// Throws unless `outputs` have the types of `results`, and no output overlaps itself in memory.
void check_output_types(std::string_view program, std::span<const Tensor> outputs,
                        std::span<const TensorType> results);

/// Throws if an operation refuses the value of a host scalar, such as a `p` above 1.
void check_scalars(const Plan& plan, std::span<const Argument> arguments);

/// The checks that every call of a plan needs: `check_scalars`, and that each tensor captured by
/// the function is on the call's device and overlaps no output.
void check_call(const Plan& plan, const CallRequest& request, Device device);

}  // namespace dropjit::jit
