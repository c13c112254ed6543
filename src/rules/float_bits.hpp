#pragma once

// Bit-level operations on floats, for the scalar bodies of primitives.

#include <limits>

#include "jit/emit/builder.hpp"

namespace dropjit::rules {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

inline jit::Expr bits_of(jit::Expr x) {
  return bitcast(x, x.type() == jit::Scalar::f32 ? jit::Scalar::i32 : jit::Scalar::i64);
}

inline jit::Expr sign_bit(jit::Expr x) {
  return bits_of(x).like(std::uint64_t{1} << (bit_width(x.type()) - 1));
}

inline jit::Expr flip_sign(jit::Expr x) { return bitcast(bits_of(x) ^ sign_bit(x), x.type()); }

inline jit::Expr magnitude(jit::Expr x) {
  return bitcast(bits_of(x) & (~std::uint64_t{0} >> (65 - bit_width(x.type()))), x.type());
}

/// `positive` with the sign of `model`.
inline jit::Expr with_sign(jit::Expr positive, jit::Expr model) {
  return bitcast(bits_of(positive) | (bits_of(model) & sign_bit(model)), model.type());
}

inline jit::Expr is_nan(jit::Expr x) { return !equal(x, x); }

inline jit::Expr round_down(jit::Expr x) {
  // Every float of at least this size is an integer. So adding and then subtracting it rounds a
  // smaller float to the nearest integer.
  const double whole = x.type() == jit::Scalar::f32 ? 0x1p23 : 0x1p52;
  const jit::Expr nearest = with_sign(magnitude(x) + whole - whole, x);
  return select(magnitude(x) < whole, select(nearest > x, nearest - 1, nearest), x);
}

}  // namespace dropjit::rules
