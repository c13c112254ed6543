#pragma once

// Attention's primitives written in ordinary operations, which hold all the scores in memory. These
// formulas are used for higher derivatives, and for tangents on a GPU.

#include <dropjit/function.hpp>

#include "rules/attention/call.hpp"

namespace dropjit::rules::sdpa {

/// From a primitive's operands to its results.
using Formula = Values (*)(std::span<const Value> operands, const Settings& settings);

Values attention_formula(std::span<const Value> operands, const Settings& settings);
Values tangent_formula(std::span<const Value> operands, const Settings& settings);
Values gradients_formula(std::span<const Value> operands, const Settings& settings);

/// `JointRules::jvp` and `JointRules::vjp`, by differentiating `formula`.
Values push_through(Formula formula, const jit::JointApplication& at,
                    std::span<const Value> tangents);
Values pull_through(Formula formula, const jit::JointApplication& at,
                    std::span<const Value> cotangents, const std::vector<bool>& wanted);

}  // namespace dropjit::rules::sdpa
