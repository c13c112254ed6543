#pragma once

// Elementary functions of float32 and float64, in branch-free arithmetic that IEEE 754 fixes. They
// vectorise, and give the same bits on every back end. docs/operations.md has their errors.

#include "jit/emit/builder.hpp"

namespace dropjit::rules {

jit::Expr approximate_exp(jit::Expr x);
/// A quicker e^x for an `x` that is not positive, as in a softmax whose largest weight is 1. It is
/// 0 for a weight too small to count there.
jit::Expr approximate_weight(jit::Expr x);
jit::Expr approximate_log(jit::Expr x);
jit::Expr approximate_tanh(jit::Expr x);
jit::Expr approximate_sigmoid(jit::Expr x);
jit::Expr approximate_erf(jit::Expr x);

}  // namespace dropjit::rules
