// Sine and cosine of any finite number. The angle is reduced in integer arithmetic, by Payne and
// Hanek's method, which multiplies it by only a window of the bits of 1 / (2 pi). Higher bits would
// only add whole turns, and lower bits are too small to matter.

#include <cmath>
#include <vector>

#include "rules/approximations.hpp"
#include "rules/polynomials.hpp"
#include "rules/wide.hpp"

namespace dropjit::rules {
namespace {

using jit::Expr;
using enum jit::Scalar;

/// A long integer or fraction, as `u32` words with the highest first.
using Words = std::vector<Expr>;

struct AngleFormat {
  int mantissa_bits;
  int exponent_bias;
  /// The window's length in words. A float can be as close as 2^-32 turns to a quarter turn, and a
  /// double 2^-64. The window covers those cancelled bits, the mantissa's bits and the result's.
  std::size_t window;
  std::span<const std::uint32_t> turns;
  Coefficients sin, cos;
};

constexpr AngleFormat single_angles{
    23, 127, 3, float32_polynomials::turns, float32_polynomials::sin, float32_polynomials::cos};
constexpr AngleFormat double_angles{
    52, 1023, 6, float64_polynomials::turns, float64_polynomials::sin, float64_polynomials::cos};

const AngleFormat& angle_format(Expr x) { return x.type() == f32 ? single_angles : double_angles; }

/// The window of `format.turns` that starts at bit `exponent`. A kernel cannot index a table, so
/// this works like a barrel shifter: each bit of the exponent selects whether the words shift.
Words window_at(const AngleFormat& format, Expr exponent) {
  Words words;
  for (const std::uint32_t word : format.turns) words.push_back(exponent.like(word));
  for (std::size_t move = (words.size() - format.window) / 2; move > 0; move /= 2) {
    const Expr stays = equal(exponent & (32 * move), 0);
    for (std::size_t place = 0; place + move < words.size(); ++place) {
      words[place] = select(stays, words[place], words[place + move]);
    }
    words.resize(words.size() - move);
  }
  const Expr shift = exponent & 31;
  for (std::size_t place = 0; place < format.window; ++place) {
    words[place] = (words[place] << shift) | ((words[place + 1] >> 1) >> (31 - shift));
  }
  words.pop_back();
  return words;
}

/// The fractional part of `integer` times `fraction`.
Words multiply(const Words& integer, const Words& fraction) {
  Words product(fraction.size(), fraction[0].like(0));
  for (std::size_t power = 0; power < integer.size(); ++power) {
    const Expr factor = convert(integer[integer.size() - 1 - power], u64);
    Expr carry = factor.like(0);
    for (std::size_t place = fraction.size() - power; place-- > 0;) {
      const Expr sum =
          factor * convert(fraction[place + power], u64) + convert(product[place], u64) + carry;
      product[place] = convert(sum, u32);
      carry = sum >> 32;
    }
  }
  return product;
}

/// The fractional part of x / (2 pi). `x` must be at least 1.
Words turns_of(Expr x) {
  const AngleFormat& format = angle_format(x);
  const Expr bits = bits_of(x);
  const std::int64_t one = std::int64_t{1} << format.mantissa_bits;
  const Expr mantissa = (bits & (one - 1)) | one;
  Words words = {convert(mantissa, u32)};
  if (x.type() == f64) words.insert(words.begin(), convert(mantissa >> 32, u32));
  const Expr exponent = convert(bits >> format.mantissa_bits, u32) - format.exponent_bias;
  return multiply(words, window_at(format, exponent));
}

/// An angle as whole quarter turns, plus a remainder of at most 1 radian.
struct Reduced {
  Expr quarters;  ///< Only its two lowest bits count.
  Wide rest;
};

Reduced reduce(Expr angle) {
  const Words turns = turns_of(angle);
  const Expr quarters = (turns[0] + (1 << 29)) >> 30;
  const auto word = [&](std::size_t place) {
    const Expr digits = place == 0 ? convert(turns[0] - (quarters << 30), i32) : turns[place];
    return convert(digits, f64) * std::ldexp(1.0, -32 * static_cast<int>(place + 1));
  };
  const Wide full_turn = {word(0).like(0x1.921fb54442d18p+2), word(0).like(0x1.1a62633145c07p-52)};

  Wide rest;
  if (angle.type() == f32) {
    const Expr radians = (word(0) + word(1)) * full_turn.high;
    rest.high = convert(radians, f32);
    rest.low = convert(radians - convert(rest.high, f64), f32);
  } else {
    rest = (widen(word(0)) + word(1) + word(2) + word(3)) * full_turn;
  }
  const Expr is_small = angle < 1;
  return {select(is_small, quarters.like(0), quarters),
          {select(is_small, angle, rest.high), select(is_small, angle.like(0), rest.low)}};
}

/// sin(angle + more_quarters * pi / 2). `angle` must not be negative.
Expr sine(Expr angle, int more_quarters) {
  const AngleFormat& format = angle_format(angle);
  const auto [whole, rest] = reduce(angle);
  const Expr quarters = whole + more_quarters;
  const Expr square = rest.high * rest.high;
  const Expr sin = rest.high + fma(rest.high * square, polynomial(square, format.sin), rest.low);
  const Expr cos = 1 + fma(square, polynomial(square, format.cos), flip_sign(rest.high) * rest.low);
  const Expr upright = select(equal(quarters & 1, 0), sin, cos);
  return select(angle < infinity, select(equal(quarters & 2, 0), upright, flip_sign(upright)),
                angle.like(not_a_number));
}

}  // namespace

Expr approximate_sin(Expr x) {
  return bitcast(bits_of(sine(magnitude(x), 0)) ^ (bits_of(x) & sign_bit(x)), x.type());
}

Expr approximate_cos(Expr x) { return sine(magnitude(x), 1); }

}  // namespace dropjit::rules
