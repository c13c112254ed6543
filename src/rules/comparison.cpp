// Comparisons, logic, and the operations that choose between their operands.

#include <dropjit/operations.hpp>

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

constexpr Primitive and_primitive =
    pointwise("logical_and", [](const Node&, Exprs x) { return x[0] & x[1]; });
constexpr Primitive or_primitive =
    pointwise("logical_or", [](const Node&, Exprs x) { return x[0] | x[1]; });
constexpr Primitive not_primitive =
    pointwise("logical_not", [](const Node&, Exprs x) { return !x[0]; });

constexpr Primitive where_primitive = pointwise(
    "where", [](const Node&, Exprs x) { return select(x[0], x[1], x[2]); },
    [](const Application& at, std::size_t which, const Value& d) {
      return which == 1 ? where(at.operands[0], d, 0) : where(at.operands[0], 0, d);
    });

/// `a` if it wins or is NaN, else `b`.
Expr choose(Expr a_wins, Expr a, Expr b) {
  return select(is_float(a.type()) ? a_wins | is_nan(a) : a_wins, a, b);
}

/// The loser gets nothing, and a tie is shared.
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

Value is_nan_value(const Value& x) { return !compare(equal_primitive, x, x); }

Value logic(const Primitive& primitive, const std::vector<Value>& operands) {
  for (const Value& operand : operands) {
    if (operand.dtype() != DType::boolean) {
      jit::fail<TypeError>("{}: expected bool, got {}", primitive.name, operand.dtype());
    }
  }
  return apply(primitive, DType::boolean, operands);
}

}  // namespace

Value operator==(const Value& a, const Value& b) { return compare(equal_primitive, a, b); }
Value operator!=(const Value& a, const Value& b) { return !(a == b); }
Value operator<(const Value& a, const Value& b) { return compare(less_primitive, a, b); }
Value operator<=(const Value& a, const Value& b) { return compare(less_equal_primitive, a, b); }
Value operator>(const Value& a, const Value& b) { return b < a; }
Value operator>=(const Value& a, const Value& b) { return b <= a; }

Value operator&(const Value& a, const Value& b) { return logic(and_primitive, {a, b}); }
Value operator|(const Value& a, const Value& b) { return logic(or_primitive, {a, b}); }
Value operator!(const Value& x) { return logic(not_primitive, {x}); }

Value where(const Value& condition, const Value& a, const Value& b) {
  if (condition.dtype() != DType::boolean) {
    jit::fail<TypeError>("where: condition must be bool, got {}", condition.dtype());
  }
  // The condition has the lowest category, so it matters only in that it may not be a host scalar.
  const DType dtype = common_dtype("where", {condition, a, b});
  return apply(where_primitive, dtype, {condition, promote(a, dtype), promote(b, dtype)});
}

Value minimum(const Value& a, const Value& b) { return apply_numeric(minimum_primitive, {a, b}); }

Value maximum(const Value& a, const Value& b) { return apply_numeric(maximum_primitive, {a, b}); }

Value clamp(const Value& x, const Value& min, const Value& max) {
  common_shape("clamp", {x, min, max});
  const auto operands = promote_all({x, min, max}, common_dtype("clamp", {x, min, max}));
  const Value& low = operands[1];
  const Value& high = operands[2];
  // Not minimum and maximum: at a bound the whole gradient goes to x. A NaN bound gives NaN.
  const Value raised = where((operands[0] < low) | is_nan_value(low), low, operands[0]);
  return where((raised > high) | is_nan_value(high), high, raised);
}

namespace {

const rules::Operation comparison_operations[] = {
    {"equal", [](const Value& a, const Value& b) { return a == b; }},
    {"not_equal", [](const Value& a, const Value& b) { return a != b; }},
    {"less", [](const Value& a, const Value& b) { return a < b; }},
    {"less_equal", [](const Value& a, const Value& b) { return a <= b; }},
    {"greater", [](const Value& a, const Value& b) { return a > b; }},
    {"greater_equal", [](const Value& a, const Value& b) { return a >= b; }},
    {"logical_and", [](const Value& a, const Value& b) { return a & b; }},
    {"logical_or", [](const Value& a, const Value& b) { return a | b; }},
    {"logical_not", [](const Value& x) { return !x; }},
    {"where", where},
    {"minimum", minimum},
    {"maximum", maximum},
    {"clamp", clamp},
};

}  // namespace
}  // namespace dropjit
