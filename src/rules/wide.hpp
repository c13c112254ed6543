#pragma once

// Arithmetic on pairs of floats, with twice a float's precision, for the scalar bodies of
// primitives.

#include "rules/float_bits.hpp"

namespace dropjit::rules {

/// The number `high + low`, where `low` is about as small as the rounding error of `high`.
struct Wide {
  jit::Expr high;
  jit::Expr low;
};

inline Wide operator+(Wide a, jit::Expr b) {
  const jit::Expr sum = a.high + b;
  const jit::Expr b_taken = sum - a.high;
  return {sum, (a.high - (sum - b_taken)) + (b - b_taken) + a.low};
}

inline Wide operator+(Wide a, Wide b) { return Wide{a.high, a.low + b.low} + b.high; }

inline Wide operator*(Wide a, jit::Expr b) {
  const jit::Expr product = a.high * b;
  return {product, fma(a.low, b, fma(a.high, b, flip_sign(product)))};
}

inline Wide operator*(Wide a, Wide b) {
  const Wide product = a * b.high;
  return {product.high, fma(a.high, b.low, product.low)};
}

inline Wide operator/(jit::Expr a, Wide b) {
  const jit::Expr quotient = a / b.high;
  const jit::Expr negative = flip_sign(quotient);
  return {quotient, fma(negative, b.low, fma(negative, b.high, a)) / b.high};
}

inline Wide widen(jit::Expr x) { return {x, x.like(0)}; }

}  // namespace dropjit::rules
