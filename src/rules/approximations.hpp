#pragma once

// Elementary functions of float32 and float64. They use only branch-free arithmetic whose results
// IEEE 754 defines exactly, so they vectorise, and give the same bits on every back end.
// docs/operations.md lists their errors.

#include "jit/emit/builder.hpp"

namespace dropjit::rules {

using Coefficients = std::span<const double>;

/// Horner's rule. The constant term comes first.
jit::Expr polynomial(jit::Expr x, Coefficients coefficients);

/// A positive number as 2^n (1 + f), with 1 + f between the square roots of 1/2 and 2.
struct Scaled {
  jit::Expr n;
  jit::Expr f;
};
/// `x` must not be subnormal.
Scaled split_exponent(jit::Expr x);

jit::Expr approximate_exp(jit::Expr x);
/// A quicker e^x for an `x` that is not positive, as in a softmax whose largest weight is 1. It
/// returns 0 for a weight that is negligible beside 1.
jit::Expr approximate_weight(jit::Expr x);
jit::Expr approximate_expm1(jit::Expr x);
jit::Expr approximate_log(jit::Expr x);
jit::Expr approximate_log1p(jit::Expr x);
/// x^y, for an `x` that is not negative. It is NaN wherever `y log(x)` is.
jit::Expr approximate_power(jit::Expr x, jit::Expr y);
jit::Expr approximate_tanh(jit::Expr x);
jit::Expr approximate_sigmoid(jit::Expr x);
jit::Expr approximate_erf(jit::Expr x);

// In trigonometry.cpp.
jit::Expr approximate_sin(jit::Expr x);
jit::Expr approximate_cos(jit::Expr x);

}  // namespace dropjit::rules
