// Comparisons, and the operations that choose between their operands.

#include <dropjit/operations.hpp>

#include <limits>

#include "jit/text/format.hpp"
#include "rules/float_bits.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace rules;

/// Booleans have no order in the kernel IR.
Expr ordered(Expr x) { return x.type() == jit::Scalar::boolean ? convert(x, jit::Scalar::u8) : x; }

constexpr Primitive less_primitive =
    pointwise("less", [](const Node&, Exprs x) { return ordered(x[0]) < ordered(x[1]); });
constexpr Primitive less_equal_primitive =
    pointwise("less_equal", [](const Node&, Exprs x) { return ordered(x[0]) <= ordered(x[1]); });
constexpr Primitive equal_primitive =
    pointwise("equal", [](const Node&, Exprs x) { return equal(ordered(x[0]), ordered(x[1])); });

constexpr Primitive where_primitive = pointwise(
    "where", [](const Node&, Exprs x) { return select(x[0], x[1], x[2]); },
    [](const Application& at, std::size_t which, const Value& d) {
      return which == 1 ? where(at.operands[0], d, 0) : where(at.operands[0], 0, d);
    });

/// `a` if it wins or is NaN, else `b`.
Expr choose(Expr a_wins, Expr a, Expr b) {
  return select(is_float(a.type()) ? a_wins | is_nan(a) : a_wins, a, b);
}

/// The derivative of `minimum` or `maximum` for one operand: 0 where the other operand is chosen,
/// and half of `d` where the two are equal.
Value share(const Value& loses, const Application& at, const Value& d) {
  return where(loses, 0, where(at.operands[0] == at.operands[1], d * 0.5, d));
}

constexpr Primitive minimum_primitive = pointwise(
    "minimum",
    [](const Node&, Exprs x) { return choose(ordered(x[0]) < ordered(x[1]), x[0], x[1]); },
    [](const Application& at, std::size_t which, const Value& d) {
      return share(at.operands[which] > at.operands[1 - which], at, d);
    });

constexpr Primitive maximum_primitive = pointwise(
    "maximum",
    [](const Node&, Exprs x) { return choose(ordered(x[0]) > ordered(x[1]), x[0], x[1]); },
    [](const Application& at, std::size_t which, const Value& d) {
      return share(at.operands[which] < at.operands[1 - which], at, d);
    });

Value compare(const Primitive& primitive, const Value& a, const Value& b) {
  return apply(primitive, DType::boolean,
               promote_all({a, b}, common_dtype(primitive.name, {a, b})));
}

template <class Integer>
void check_range(std::string_view operation, double value) {
  using Limits = std::numeric_limits<Integer>;
  const bool fits = value >= Limits::min() && value <= static_cast<double>(Limits::max());
  if (!fits) jit::fail("{}: value {} does not fit the integers of x", operation, value);
}

constexpr Primitive fits_uint8 = checked("fits_uint8", check_range<std::uint8_t>);
constexpr Primitive fits_int8 = checked("fits_int8", check_range<std::int8_t>);
constexpr Primitive fits_int16 = checked("fits_int16", check_range<std::int16_t>);
constexpr Primitive fits_int32 = checked("fits_int32", check_range<std::int32_t>);
constexpr Primitive fits_int64 = checked("fits_int64", check_range<std::int64_t>);

/// `value` in `dtype`. A host scalar that is out of range is an error, on every call.
Value fill_value(const Value& value, DType dtype) {
  const auto through = [&](const Primitive& check) {
    return promote(apply(check, value.dtype(), {value}, {.label = "masked_fill"}), dtype);
  };
  switch (dtype) {
    case DType::uint8: return through(fits_uint8);
    case DType::int8: return through(fits_int8);
    case DType::int16: return through(fits_int16);
    case DType::int32: return through(fits_int32);
    case DType::int64: return through(fits_int64);
    default: return promote(value, dtype);
  }
}

}  // namespace

Value operator==(const Value& a, const Value& b) { return compare(equal_primitive, a, b); }
Value operator!=(const Value& a, const Value& b) { return !(a == b); }
Value operator<(const Value& a, const Value& b) { return compare(less_primitive, a, b); }
Value operator<=(const Value& a, const Value& b) { return compare(less_equal_primitive, a, b); }
Value operator>(const Value& a, const Value& b) { return b < a; }
Value operator>=(const Value& a, const Value& b) { return b <= a; }

Value isnan(const Value& x) {
  common_dtype("isnan", {x});
  return !compare(equal_primitive, x, x);
}

Value sign(const Value& x) {
  const DType dtype = common_dtype("sign", {x});
  if (dtype == DType::boolean) return x;
  return promote(x > 0, dtype) - promote(x < 0, dtype);
}

Value where(const Value& condition, const Value& a, const Value& b) {
  if (condition.dtype() != DType::boolean) {
    jit::fail<TypeError>("where: condition must be bool, got {}", condition.dtype());
  }
  // The condition is bool, so it never widens the dtype. It is included because, if it is a tensor,
  // two floating-point host scalars must give float32 and not float64.
  const DType dtype = common_dtype("where", {condition, a, b});
  return apply(where_primitive, dtype, {condition, promote(a, dtype), promote(b, dtype)});
}

Value masked_fill(const Value& x, const Value& mask, const Value& value) {
  const DType dtype = common_dtype("masked_fill", {x});
  if (mask.dtype() != DType::boolean) {
    jit::fail<TypeError>("masked_fill: mask must be bool, got {}", mask.dtype());
  }
  require_scalar("masked_fill", "value", value);
  common_shape("masked_fill", {x, mask});
  return apply(where_primitive, dtype, {mask, fill_value(value, dtype), x});
}

Value minimum(const Value& a, const Value& b) { return apply_numeric(minimum_primitive, {a, b}); }

Value maximum(const Value& a, const Value& b) { return apply_numeric(maximum_primitive, {a, b}); }

Value clamp(const Value& x, const Value& min, const Value& max) {
  std::vector<Value> given = {x, min, max};
  std::erase_if(given, [](const Value& value) { return !value.defined(); });
  if (!min.defined() && !max.defined()) jit::fail<TypeError>("clamp: it needs min, max or both");
  common_shape("clamp", given);
  const DType dtype = common_dtype("clamp", given);
  // `minimum` and `maximum` would halve the gradient at a bound, where all of it must go to x. A
  // NaN bound gives NaN.
  Value y = promote(x, dtype);
  if (min.defined()) {
    const Value low = promote(min, dtype);
    y = where((y < low) | isnan(low), low, y);
  }
  if (max.defined()) {
    const Value high = promote(max, dtype);
    y = where((y > high) | isnan(high), high, y);
  }
  return y;
}

namespace {

const jit::Form comparison_forms[] = {
    {less_primitive, "NN>b"},    {less_equal_primitive, "NN>b"},
    {equal_primitive, "NN>b"},   {where_primitive, "bNN>N"},
    {minimum_primitive, "NN>N"}, {maximum_primitive, "NN>N"},
    {fits_uint8, "N>N"},         {fits_int8, "N>N"},
    {fits_int16, "N>N"},         {fits_int32, "N>N"},
    {fits_int64, "N>N"},
};

const rules::Operation comparison_operations[] = {
    {"equal", [](const Value& a, const Value& b) { return a == b; }},
    {"not_equal", [](const Value& a, const Value& b) { return a != b; }},
    {"less", [](const Value& a, const Value& b) { return a < b; }},
    {"less_equal", [](const Value& a, const Value& b) { return a <= b; }},
    {"greater", [](const Value& a, const Value& b) { return a > b; }},
    {"greater_equal", [](const Value& a, const Value& b) { return a >= b; }},
    {"isnan", isnan},
    {"sign", sign},
    {"masked_fill", masked_fill},
    {"where", where},
    {"minimum", minimum},
    {"maximum", maximum},
    {"clamp",
     [](const Value& x, const std::optional<Value>& min, const std::optional<Value>& max) {
       return clamp(x, min.value_or(Value()), max.value_or(Value()));
     }},
};

}  // namespace
}  // namespace dropjit
