#include <dropjit/operations.hpp>

#include <cmath>

#include "jit/emit/storage.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace rules;
using jit::Scalar;

/// Truncates and saturates, and turns NaN into 0. The hardware's conversion only ever sees values
/// that fit the integer type.
Expr float_to_integer(Expr x, Scalar type) {
  const int digits = bit_width(type) - (is_signed(type) ? 1 : 0);
  const double past_highest = std::ldexp(1.0, digits);
  const double lowest = is_signed(type) ? -past_highest : 0.0;
  const Expr fitting = convert(select((x > lowest) & (x < past_highest), x, x.like(0)), type);
  return select(x >= past_highest, fitting.like((std::uint64_t{1} << digits) - 1),
                select(x <= lowest, fitting.like(static_cast<std::int64_t>(lowest)), fitting));
}

Expr promote_body(const Node& node, Exprs operands) {
  const Expr x = operands[0];
  const Scalar type = jit::compute_type(node.type.dtype);
  if (type == x.type()) return x;
  if (type == Scalar::boolean) return !equal(x, 0);
  return is_float(x.type()) && !is_float(type) ? float_to_integer(x, type) : convert(x, type);
}

Expr cast_body(const Node& node, Exprs operands) {
  const DType dtype = node.type.dtype;
  const Expr converted = promote_body(node, operands);
  return jit::is_half(dtype) ? from_storage(to_storage(converted, dtype), dtype) : converted;
}

/// A conversion is linear: a tangent is converted in the same way, and a cotangent is converted
/// back to the operand's dtype.
constexpr Primitive conversion(std::string_view name, jit::ScalarBody body) {
  Primitive primitive = pointwise(name, body);
  primitive.jvp = [](const Application& at, std::size_t, const Value& d) {
    return jit::record(*at.node.primitive, {at.result.dtype(), d.shape()}, {d});
  };
  primitive.vjp = [](const Application& at, std::size_t, const Value& d) {
    return jit::record(*at.node.primitive, {at.operands[0].dtype(), d.shape()}, {d});
  };
  return primitive;
}

constexpr Primitive promote_primitive = conversion("promote", promote_body);
constexpr Primitive cast_primitive = conversion("cast", cast_body);

}  // namespace

Value rules::promote(const Value& x, DType dtype) {
  return x.dtype() == dtype ? x : apply(promote_primitive, dtype, {x});
}

Value to(const Value& x, DType dtype) {
  size_of(dtype);  // Throws if `dtype` is not a valid enumerator.
  if (jit::is_key(x.dtype()) || jit::is_key(dtype)) {
    jit::fail<TypeError>("to: keys cannot be cast, got {} to {}", x.dtype(), dtype);
  }
  return jit::record(cast_primitive, {dtype, x.shape()}, {x});
}

Value to(const Value& x, const Value& other) { return to(x, other.dtype()); }

namespace {

/// `to` for the registry. The target dtype comes from a second operand, or is named by a setting.
Value to_by_name(const Value& x, const std::optional<Value>& other,
                 const std::optional<std::string>& dtype) {
  if (other.has_value() == dtype.has_value()) {
    jit::fail<TypeError>("to: it takes either a second operand or the name of a dtype");
  }
  return other ? to(x, *other) : to(x, dtype_named("to", *dtype));
}

const jit::Form cast_forms[] = {
    {promote_primitive, "n>n"},
    {cast_primitive, "n>n"},
};

const rules::Operation cast_operations[] = {
    {"to", to_by_name},
};

}  // namespace
}  // namespace dropjit
