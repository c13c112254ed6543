#include "rules/approximations.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "rules/float_bits.hpp"
#include "rules/polynomials.hpp"

namespace dropjit::rules {
namespace {

using jit::Expr;
using Coefficients = std::span<const double>;

/// What differs between float32 and float64. scripts/fit_polynomials.py has the same intervals.
struct Format {
  int mantissa_bits;
  int exponent_bias;
  double ln2_high;  ///< Short enough that its product with any exponent is exact.
  double ln2_low;
  double exp_limit;  ///< Beyond this, either way, exp is 0 or infinite.
  /// Below minus this, a weight is 0. Its products then stay clear of the subnormals, which are
  /// slow.
  double weight_limit;
  double tanh_limit;  ///< Beyond this, tanh rounds to 1.
  double erf_limit;   ///< Likewise.
  Coefficients exp, log, tanh, erf_near, erf_far;
};

constexpr Format single_format{
    .mantissa_bits = 23,
    .exponent_bias = 127,
    .ln2_high = 0x1.62e4p-1,
    .ln2_low = 0x1.7f7d1cf79abcap-20,
    .exp_limit = 110,
    .weight_limit = 60,
    .tanh_limit = 10,
    .erf_limit = 4,
    .exp = float32_polynomials::exp,
    .log = float32_polynomials::log,
    .tanh = float32_polynomials::tanh,
    .erf_near = float32_polynomials::erf_near,
    .erf_far = float32_polynomials::erf_far,
};

constexpr Format double_format{
    .mantissa_bits = 52,
    .exponent_bias = 1023,
    .ln2_high = 0x1.62e42feep-1,
    .ln2_low = 0x1.a39ef35793c76p-33,
    .exp_limit = 760,
    .weight_limit = 600,
    .tanh_limit = 20,
    .erf_limit = 6,
    .exp = float64_polynomials::exp,
    .log = float64_polynomials::log,
    .tanh = float64_polynomials::tanh,
    .erf_near = float64_polynomials::erf_near,
    .erf_far = float64_polynomials::erf_far,
};

const Format& format_of(Expr x) {
  return x.type() == jit::Scalar::f32 ? single_format : double_format;
}

/// Horner's rule. The constant term comes first.
Expr polynomial(Expr x, Coefficients coefficients) {
  Expr result = x.like(coefficients.back());
  for (std::size_t power = coefficients.size() - 1; power-- > 0;) {
    result = fma(result, x, coefficients[power]);
  }
  return result;
}

/// e^x as `fraction` times 2^n.
struct Exponential {
  Expr fraction;
  Expr exponent;  ///< Its low bits are n, plus the bias that was asked for.
};

Exponential split_exp(Expr x, int bias) {
  const Format& format = format_of(x);
  // Adding this rounds a small number to an integer, which then stands in the low mantissa bits.
  const double rounder = std::ldexp(1.5, format.mantissa_bits) + bias;
  const Expr rounded = fma(x, std::numbers::log2e, rounder);
  const Expr n = rounded - rounder;
  const Expr r = fma(n, -format.ln2_low, fma(n, -format.ln2_high, x));
  return {fma(r * r, polynomial(r, format.exp), r) + 1, bits_of(rounded)};
}

/// e^x where that is known to be a normal number.
Expr moderate_exp(Expr x) {
  const Format& format = format_of(x);
  const auto [fraction, exponent] = split_exp(x, format.exponent_bias);
  return fraction * bitcast(exponent << format.mantissa_bits, x.type());
}

}  // namespace

Expr approximate_exp(Expr x) {
  const Format& format = format_of(x);
  // Results far below the subnormals would take the processor's slow path for underflow.
  const Expr vanishes = x < -format.exp_limit;
  const Expr bounded = select(vanishes, x.like(0), lesser(x.like(format.exp_limit), x));
  const auto [fraction, twice_biased] = split_exp(bounded, 2 * format.exponent_bias);

  // Scaling in two steps reaches subnormal and infinite results: by half of n rounded down, and
  // then by half of n rounded up.
  const std::int64_t one = std::int64_t{1} << format.mantissa_bits;
  const Expr half = twice_biased << (format.mantissa_bits - 1);
  const auto power = [&](Expr exponent) { return bitcast(exponent & -one, x.type()); };
  return select(vanishes, x.like(0), fraction * power(half) * power(half + one / 2));
}

Expr approximate_weight(Expr x) {
  const Format& format = format_of(x);
  const double rounder = std::ldexp(1.5, format.mantissa_bits) + format.exponent_bias;
  const Expr rounded = fma(x, std::numbers::log2e, rounder);
  // One constant for ln 2 is enough: its error grows with -x, but more slowly than x's own.
  const Expr r = fma(rounded - rounder, -std::numbers::ln2, x);
  const Expr fraction = fma(fma(polynomial(r, format.exp), r, 1), r, 1);
  const Expr weight = fraction * bitcast(bits_of(rounded) << format.mantissa_bits, x.type());
  return select(x < -format.weight_limit, x.like(0), weight);
}

Expr approximate_log(Expr x) {
  const Format& format = format_of(x);
  const double infinity = std::numeric_limits<double>::infinity();
  const Expr subnormal = x < std::ldexp(1.0, 1 - format.exponent_bias);
  const Expr bits = bits_of(select(subnormal, x * std::ldexp(1.0, format.mantissa_bits), x));

  // x = 2^n (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const Expr exponent = (bits - bits_of(x.like(std::numbers::sqrt2 / 2))) >> format.mantissa_bits;
  const Expr f = bitcast(bits - (exponent << format.mantissa_bits), x.type()) - 1;
  const Expr n = convert(convert(exponent, jit::Scalar::i32), x.type()) -
                 select(subnormal, x.like(format.mantissa_bits), x.like(0));

  // log(1 + f) = 2 atanh(s) = 2s + s^3 P(s^2), and 2s = f - sf leaves the exact f as the main term.
  const Expr s = f / (f + 2);
  const Expr square = s * s;
  const Expr correction =
      fma(s, fma(square, polynomial(square, format.log), flip_sign(f)), n * format.ln2_low);
  const Expr finite = fma(n, format.ln2_high, f + correction);

  const Expr special = select(equal(x, 0), x.like(-infinity),
                              select(x < 0, x.like(std::numeric_limits<double>::quiet_NaN()), x));
  return select((x > 0) & (x < infinity), finite, special);
}

Expr approximate_tanh(Expr x) {
  const Format& format = format_of(x);
  const Expr a = lesser(x.like(format.tanh_limit), magnitude(x));
  const Expr square = a * a;
  const Expr near = fma(a, square * polynomial(square, format.tanh), a);
  const Expr far = 1 - 2 / (moderate_exp(a + a) + 1);
  return with_sign(select(a < 0.625, near, far), x);
}

Expr approximate_sigmoid(Expr x) {
  // e^-|x| cannot overflow, so the negative tail keeps its precision down to the subnormals.
  const Expr small = approximate_exp(flip_sign(magnitude(x)));
  return select(x < 0, small, x.like(1)) / (small + 1);
}

Expr approximate_erf(Expr x) {
  const Format& format = format_of(x);
  const Expr a = lesser(x.like(format.erf_limit), magnitude(x));
  const Expr near = fma(a, polynomial(a * a, format.erf_near), a);
  const Expr far = 1 - moderate_exp(polynomial(a - 1, format.erf_far));  // Of log(erfc(a)).
  return with_sign(select(a < 1, near, far), x);
}

}  // namespace dropjit::rules
