#include "rules/approximations.hpp"

#include <cmath>
#include <numbers>

#include "rules/polynomials.hpp"
#include "rules/wide.hpp"

namespace dropjit::rules {
namespace {

using jit::Expr;

/// The constants that differ between float32 and float64. scripts/fit_polynomials.py fits the
/// polynomials over the same intervals.
struct Format {
  int mantissa_bits;
  int exponent_bias;
  double ln2_high;  ///< Has so few bits that its product with any exponent is exact.
  double ln2_low;
  double exp_limit;  ///< Beyond this, either way, exp is 0 or infinite.
  /// `approximate_weight` gives 0 for an x below minus this limit. That keeps products with a
  /// weight clear of the subnormals, which are slow.
  double weight_limit;
  double tanh_limit;  ///< Beyond this, tanh rounds to 1.
  double erf_limit;   ///< Likewise.
  Coefficients exp, expm1, log, tanh, erf_near, erf_far;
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
    .expm1 = float32_polynomials::expm1,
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
    .expm1 = float64_polynomials::expm1,
    .log = float64_polynomials::log,
    .tanh = float64_polynomials::tanh,
    .erf_near = float64_polynomials::erf_near,
    .erf_far = float64_polynomials::erf_far,
};

const Format& format_of(Expr x) {
  return x.type() == jit::Scalar::f32 ? single_format : double_format;
}

/// e^x as `fraction` times 2^n.
struct Exponential {
  Expr fraction;
  Expr n;
  Expr exponent;  ///< Its low bits are n, plus the bias that was asked for.
};

/// Splits e^x, or e^(x + low) if `low` is given.
Exponential split_exp(Expr x, int bias, std::optional<Expr> low = {}) {
  const Format& format = format_of(x);
  // Adding this rounds a small number to an integer, which then stands in the low mantissa bits.
  const double rounder = std::ldexp(1.5, format.mantissa_bits) + bias;
  const Expr rounded = fma(x, std::numbers::log2e, rounder);
  const Expr n = rounded - rounder;
  const Expr rough = fma(n, -format.ln2_high, x);
  const Expr r = low ? rough + fma(n, -format.ln2_low, *low) : fma(n, -format.ln2_low, rough);
  return {fma(r * r, polynomial(r, format.exp), r) + 1, n, bits_of(rounded)};
}

/// e^x, for an `x` whose result is known to be a normal number.
Expr moderate_exp(Expr x) {
  const Format& format = format_of(x);
  const auto [fraction, n, exponent] = split_exp(x, format.exponent_bias);
  return fraction * bitcast(exponent << format.mantissa_bits, x.type());
}

Expr full_exp(Expr x, std::optional<Expr> low = {}) {
  const Format& format = format_of(x);
  // Results far below the subnormals would take the processor's slow path for underflow.
  const Expr vanishes = x < -format.exp_limit;
  const Expr capped = lesser(x.like(format.exp_limit), x);
  const auto [fraction, n, twice_biased] = split_exp(
      can_scale(x) ? capped : select(vanishes, x.like(0), capped), 2 * format.exponent_bias, low);
  if (can_scale(x)) {  // The scale instruction skips the lanes whose result is 0.
    return select(vanishes, x.like(0), x.builder().emit(jit::Op::scale, x.type(), {fraction, n}));
  }

  // Multiply by 2^floor(n / 2), and then by 2^ceil(n / 2). Unlike a single 2^n, two factors also
  // reach subnormal and infinite results, and the result is still rounded only once.
  const std::int64_t one = std::int64_t{1} << format.mantissa_bits;
  const Expr half = twice_biased << (format.mantissa_bits - 1);
  const auto power = [&](Expr exponent) { return bitcast(exponent & -one, x.type()); };
  return select(vanishes, x.like(0), fraction * power(half) * power(half + one / 2));
}

/// Like `split_exponent`, but `x` may also be subnormal.
Scaled split_any_exponent(Expr x) {
  const Format& format = format_of(x);
  const Expr subnormal = x < std::ldexp(1.0, 1 - format.exponent_bias);
  const auto [n, f] =
      split_exponent(select(subnormal, x * std::ldexp(1.0, format.mantissa_bits), x));
  return {n - select(subnormal, x.like(format.mantissa_bits), x.like(0)), f};
}

/// Returns `finite` where log(x) is finite. Elsewhere it returns log's special value: an infinity
/// or NaN.
Expr with_special_logs(Expr x, Expr finite) {
  const Expr special =
      select(equal(x, 0), x.like(-infinity), select(x < 0, x.like(not_a_number), x));
  return select((x > 0) & (x < infinity), finite, special);
}

/// The series of `approximate_log`, with its first two terms in twice the precision.
Wide wide_log(Expr x) {
  const auto [n, f] = split_any_exponent(x);
  const Wide s = f / (widen(f) + x.like(2));
  const Wide square = s * s;
  const Wide cube = square * s;
  const Wide two_thirds = {x.like(0x1.5555555555555p-1), x.like(0x1.5555555555555p-55)};
  const Expr tail =
      cube.high * square.high * polynomial(square.high, float64_polynomials::wide_log);
  const Wide log = s * x.like(2) + cube * two_thirds + fma(n, double_format.ln2_low, tail) +
                   n * double_format.ln2_high;
  return {with_special_logs(x, log.high), log.low};
}

}  // namespace

Expr polynomial(Expr x, Coefficients coefficients) {
  Expr result = x.like(coefficients.back());
  for (std::size_t power = coefficients.size() - 1; power-- > 0;) {
    result = fma(result, x, coefficients[power]);
  }
  return result;
}

Scaled split_exponent(Expr x) {
  const int mantissa_bits = format_of(x).mantissa_bits;
  const Expr exponent = (bits_of(x) - bits_of(x.like(std::numbers::sqrt2 / 2))) >> mantissa_bits;
  const Expr f = bitcast(bits_of(x) - (exponent << mantissa_bits), x.type()) - 1;
  return {convert(convert(exponent, jit::Scalar::i32), x.type()), f};
}

Expr approximate_exp(Expr x) { return full_exp(x); }

Expr approximate_weight(Expr x) {
  const Format& format = format_of(x);
  const double rounder = std::ldexp(1.5, format.mantissa_bits) + format.exponent_bias;
  const Expr rounded = fma(x, std::numbers::log2e, rounder);
  // ln 2 needs no high and low parts here. The error from rounding it grows with -x, but more
  // slowly than the rounding error of x itself.
  const Expr r = fma(rounded - rounder, -std::numbers::ln2, x);
  const Expr fraction = fma(fma(polynomial(r, format.exp), r, 1), r, 1);
  const Expr weight = fraction * bitcast(bits_of(rounded) << format.mantissa_bits, x.type());
  return select(x < -format.weight_limit, x.like(0), weight);
}

Expr approximate_expm1(Expr x) {
  const Expr near = fma(x * x, polynomial(x, format_of(x).expm1), x);
  return select(equal(x, 0), x, select(magnitude(x) < 0.7, near, full_exp(x) - 1));
}

Expr approximate_log(Expr x) {
  const Format& format = format_of(x);
  const auto [n, f] = split_any_exponent(x);

  // log(1 + f) = 2 atanh(s) = 2s + s^3 P(s^2), and 2s = f - sf leaves the exact f as the main term.
  const Expr s = f / (f + 2);
  const Expr square = s * s;
  const Expr correction =
      fma(s, fma(square, polynomial(square, format.log), flip_sign(f)), n * format.ln2_low);
  return with_special_logs(x, fma(n, format.ln2_high, f + correction));
}

Expr approximate_log1p(Expr x) {
  // Correct for the rounding error of 1 + x: add that error times the logarithm's slope, 1 / sum.
  const Expr sum = x + 1;
  const Expr lost = select((sum > 0) & (sum < infinity), (x - (sum - 1)) / sum, x.like(0));
  return select(equal(sum, 1), x, approximate_log(sum) + lost);
}

// x^y = exp(y log(x)). The exponential magnifies the error of its argument, so the argument is
// computed with extra precision.
Expr approximate_power(Expr x, Expr y) {
  using enum jit::Scalar;
  if (x.type() == f32) {
    // The exponent is clamped. At the limits, the result already rounds to 0 or infinity in
    // float32, but is still a normal number in float64.
    const Expr exponent = convert(y, f64) * approximate_log(convert(x, f64));
    const Expr limit = exponent.like(single_format.exp_limit);
    return convert(moderate_exp(greater(flip_sign(limit), lesser(limit, exponent))), f32);
  }
  const auto [high, low] = wide_log(x) * y;
  return full_exp(high, select(magnitude(high) < double_format.exp_limit, low, x.like(0)));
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
  // The fit is to log(erfc(a)).
  const Expr far = 1 - moderate_exp(polynomial(a - 1, format.erf_far));
  return with_sign(select(a < 1, near, far), x);
}

}  // namespace dropjit::rules
