#include <dropjit/operations.hpp>

#include "jit/tensor/dtypes.hpp"
#include "jit/text/format.hpp"
#include "rules/float_bits.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace rules;

bool is_boolean(Expr x) { return x.type() == jit::Scalar::boolean; }

constexpr Primitive add_primitive = pointwise(
    "add", [](const Node&, Exprs x) { return is_boolean(x[0]) ? x[0] | x[1] : x[0] + x[1]; },
    [](const Application&, std::size_t, const Value& d) { return d; });

constexpr Primitive subtract_primitive = pointwise(
    "subtract", [](const Node&, Exprs x) { return x[0] - x[1]; },
    [](const Application&, std::size_t which, const Value& d) { return which == 0 ? d : -d; });

constexpr Primitive multiply_primitive = pointwise(
    "multiply", [](const Node&, Exprs x) { return is_boolean(x[0]) ? x[0] & x[1] : x[0] * x[1]; },
    [](const Application& at, std::size_t which, const Value& d) {
      return d * at.operands[1 - which];
    });

constexpr Primitive divide_primitive = pointwise(
    "divide", [](const Node&, Exprs x) { return x[0] / x[1]; },
    [](const Application& at, std::size_t which, const Value& d) {
      return which == 0 ? d / at.operands[1] : -d * (at.result / at.operands[1]);
    });

constexpr Primitive negate_primitive = pointwise(
    "negate",
    [](const Node&, Exprs x) { return is_float(x[0].type()) ? flip_sign(x[0]) : 0 - x[0]; },
    [](const Application&, std::size_t, const Value& d) { return -d; });

constexpr Primitive abs_primitive = pointwise(
    "abs",
    [](const Node&, Exprs x) {
      if (is_float(x[0].type())) return magnitude(x[0]);
      return is_signed(x[0].type()) ? select(x[0] < 0, 0 - x[0], x[0]) : x[0];
    },
    [](const Application& at, std::size_t, const Value& d) {
      return where(at.operands[0] > 0, d, where(at.operands[0] < 0, -d, 0));
    });

Value no_derivative(const Application& /*at*/, std::size_t /*which*/, const Value& /*d*/) {
  return {};
}

constexpr Primitive floor_primitive =
    pointwise("floor", [](const Node&, Exprs x) { return round_down(x[0]); }, no_derivative);

constexpr Primitive detach_primitive =
    pointwise("detach", [](const Node&, Exprs x) { return x[0]; }, no_derivative);

void refuse_boolean(std::string_view operation, const std::vector<Value>& operands) {
  if (common_dtype(operation, operands) == DType::boolean) {
    jit::fail<TypeError>("{}: not defined for bool: use ! and !=, or cast first", operation);
  }
}

}  // namespace

Value operator+(const Value& a, const Value& b) { return apply_numeric(add_primitive, {a, b}); }

Value operator-(const Value& a, const Value& b) {
  refuse_boolean("subtract", {a, b});
  return apply_numeric(subtract_primitive, {a, b});
}

Value operator*(const Value& a, const Value& b) {
  return apply_numeric(multiply_primitive, {a, b});
}

Value operator/(const Value& a, const Value& b) { return apply_float(divide_primitive, {a, b}); }

Value operator-(const Value& x) {
  refuse_boolean("negate", {x});
  return apply_numeric(negate_primitive, {x});
}

Value abs(const Value& x) { return apply_numeric(abs_primitive, {x}); }

Value floor(const Value& x) {
  const DType dtype = common_dtype("floor", {x});
  if (dtype == DType::boolean) jit::fail<TypeError>("floor: not defined for bool");
  return jit::is_floating(dtype) ? apply(floor_primitive, dtype, {x}) : x;
}

Value detach(const Value& x) {
  return jit::is_floating(x.dtype()) ? apply(detach_primitive, x.dtype(), {x}) : x;
}

namespace {

const jit::Form arithmetic_forms[] = {
    {add_primitive, "NN>N"},    {subtract_primitive, "RR>R"}, {multiply_primitive, "NN>N"},
    {divide_primitive, "FF>F"}, {negate_primitive, "R>R"},    {abs_primitive, "N>N"},
    {floor_primitive, "F>F"},   {detach_primitive, "F>F"},
};

const rules::Operation arithmetic_operations[] = {
    {"add", [](const Value& a, const Value& b) { return a + b; }},
    {"subtract", [](const Value& a, const Value& b) { return a - b; }},
    {"multiply", [](const Value& a, const Value& b) { return a * b; }},
    {"divide", [](const Value& a, const Value& b) { return a / b; }},
    {"negate", [](const Value& x) { return -x; }},
    {"abs", abs},
    {"floor", floor},
    {"detach", detach},
};

}  // namespace
}  // namespace dropjit
