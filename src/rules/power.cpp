#include <dropjit/operations.hpp>

#include "jit/tensor/dtypes.hpp"
#include "jit/text/format.hpp"
#include "rules/approximations.hpp"
#include "rules/float_bits.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace rules;

/// x^y for floats, with the special cases of C's `pow`.
Expr float_power(Expr x, Expr y) {
  const Expr is_whole = equal(round_down(y), y);
  const Expr is_odd = is_whole & !equal(round_down(y * 0.5), y * 0.5);
  const Expr size = select(equal(y, 0) | equal(x, 1) | (equal(x, -1) & is_whole), x.like(1),
                           approximate_power(magnitude(x), y));
  const Expr is_complex = (x < 0) & (x > -infinity) & !is_whole;
  return select(is_complex, x.like(not_a_number), select(is_odd, with_sign(size, x), size));
}

/// x^y for integers, which wraps around on overflow. A negative exponent gives 0, unless `x` is 1
/// or -1.
Expr integer_power(Expr x, Expr y) {
  Expr power = x.like(1);
  Expr squared = x;
  for (int bit = 0; bit < bit_width(y.type()); ++bit) {
    power = select(equal((y >> bit) & 1, 0), power, power * squared);
    squared = squared * squared;
  }
  if (!is_signed(y.type())) return power;
  return select((y < 0) & !(equal(x, 1) | equal(x, -1)), x.like(0), power);
}

/// Where the power is constant, as 0^y and x^0 are, its derivative is 0. But the formulas would
/// give 0 times infinity there, from log(0) or from 1 / x. Each `where` avoids the infinite factor.
Value power_derivative(const Application& at, std::size_t which, const Value& d) {
  const Value& x = at.operands[0];
  const Value& y = at.operands[1];
  if (which == 1) return d * (at.result * log(where((x == 0) & (y >= 0), 1, x)));
  const Value has_reciprocal = abs(x) >= (x.dtype() == DType::float64 ? 0x1p-1022 : 0x1p-126);
  return d * (y * pow(x, where((y == 0) & !has_reciprocal, 1, y) - 1));
}

constexpr Primitive pow_primitive = costly(pointwise(
    "pow",
    [](const Node&, Exprs x) {
      return is_float(x[0].type()) ? float_power(x[0], x[1]) : integer_power(x[0], x[1]);
    },
    power_derivative));

/// The constant exponents for which PyTorch uses a quicker formula than `pow`.
std::optional<Value> common_power(const Value& x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return x * x;
  if (exponent == 3) return x * x * x;
  if (exponent == 0.5) return sqrt(x);
  if (exponent == -0.5) return rsqrt(x);
  if (exponent == -1) return 1 / x;
  if (exponent == -2) return 1 / (x * x);
  return std::nullopt;
}

}  // namespace

Value pow(const Value& x, const Value& exponent) {
  DType dtype = common_dtype("pow", {x, exponent});
  if (dtype == DType::boolean) jit::fail<TypeError>("pow: not defined for two bools");
  const std::optional<double> known = jit::constant_of(exponent);
  // If both are host integers, 2 to the 3 is an integer, but 2 to the -3 must be 0.125 and not 0.
  if (all_weak({x, exponent}) && !jit::is_floating(dtype)) {
    if (!known) {
      jit::fail<TypeError>(
          "pow: a power of two plain integers is an integer or a fraction, by the sign of an "
          "exponent that is not known yet: write 2.0 for a base of 2, or cast it with to");
    }
    if (*known < 0) dtype = DType::float64;
  }
  if (known) {
    if (*known < 0 && !jit::is_floating(dtype)) {
      jit::fail("pow: an integer has no negative power, got {}: cast it to a float first", *known);
    }
    if (std::optional<Value> power = common_power(promote(x, dtype), *known)) return *power;
  }
  return apply(pow_primitive, dtype,
               promote_all({x, jit::passed_at_launch(exponent, "exponent")}, dtype));
}

Value square(const Value& x) {
  common_dtype("square", {x});
  return pow(x, 2);
}

namespace {

const jit::Form power_forms[] = {
    {pow_primitive, "RR>R"},
};

const rules::Operation power_operations[] = {
    {"pow", pow},
    {"square", square},
};

}  // namespace
}  // namespace dropjit
