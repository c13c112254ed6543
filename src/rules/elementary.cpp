#include <dropjit/operations.hpp>

#include <numbers>

#include "rules/approximations.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace rules;

template <Expr (*Body)(Expr)>
constexpr Primitive unary(std::string_view name, jit::DerivativeRule derivative) {
  return pointwise(name, [](const Node&, Exprs x) { return Body(x[0]); }, derivative);
}

Expr square_root(Expr x) { return x.builder().emit(jit::Op::sqrt, x.type(), {x}); }

Expr reciprocal_root(Expr x) { return 1 / square_root(x); }

constexpr Primitive exp_primitive = unary<approximate_exp>(
    "exp", [](const Application& at, std::size_t, const Value& d) { return d * at.result; });

constexpr Primitive log_primitive = unary<approximate_log>(
    "log", [](const Application& at, std::size_t, const Value& d) { return d / at.operands[0]; });

// The derivative is exp(x). Computing it as the result plus 1 would lose precision for a negative
// x.
constexpr Primitive expm1_primitive = unary<approximate_expm1>(
    "expm1",
    [](const Application& at, std::size_t, const Value& d) { return d * exp(at.operands[0]); });

constexpr Primitive log1p_primitive = unary<approximate_log1p>(
    "log1p",
    [](const Application& at, std::size_t, const Value& d) { return d / (1 + at.operands[0]); });

constexpr Primitive sin_primitive =
    costly(unary<approximate_sin>("sin", [](const Application& at, std::size_t, const Value& d) {
      return d * cos(at.operands[0]);
    }));

constexpr Primitive cos_primitive =
    costly(unary<approximate_cos>("cos", [](const Application& at, std::size_t, const Value& d) {
      return d * -sin(at.operands[0]);
    }));

constexpr Primitive sqrt_primitive = unary<square_root>(
    "sqrt", [](const Application& at, std::size_t, const Value& d) { return d / (2 * at.result); });

constexpr Primitive rsqrt_primitive =
    unary<reciprocal_root>("rsqrt", [](const Application& at, std::size_t, const Value& d) {
      return d * at.result * at.result * (-0.5 * at.result);  // The cube alone could underflow.
    });

constexpr Primitive tanh_primitive =
    unary<approximate_tanh>("tanh", [](const Application& at, std::size_t, const Value& d) {
      return d * (1 - at.result * at.result);
    });

constexpr Primitive sigmoid_primitive =
    unary<approximate_sigmoid>("sigmoid", [](const Application& at, std::size_t, const Value& d) {
      return d * (at.result * (1 - at.result));
    });

constexpr Primitive erf_primitive =
    unary<approximate_erf>("erf", [](const Application& at, std::size_t, const Value& d) {
      const Value& x = at.operands[0];
      return d * (2 * std::numbers::inv_sqrtpi * exp(-(x * x)));
    });

}  // namespace

Value exp(const Value& x) { return apply_float(exp_primitive, {x}); }
Value log(const Value& x) { return apply_float(log_primitive, {x}); }
Value expm1(const Value& x) { return apply_float(expm1_primitive, {x}); }
Value log1p(const Value& x) { return apply_float(log1p_primitive, {x}); }
Value sin(const Value& x) { return apply_float(sin_primitive, {x}); }
Value cos(const Value& x) { return apply_float(cos_primitive, {x}); }
Value sqrt(const Value& x) { return apply_float(sqrt_primitive, {x}); }
Value rsqrt(const Value& x) { return apply_float(rsqrt_primitive, {x}); }
Value tanh(const Value& x) { return apply_float(tanh_primitive, {x}); }
Value sigmoid(const Value& x) { return apply_float(sigmoid_primitive, {x}); }
Value erf(const Value& x) { return apply_float(erf_primitive, {x}); }

namespace {

const jit::Form elementary_forms[] = {
    {exp_primitive, "F>F"},     {log_primitive, "F>F"},   {expm1_primitive, "F>F"},
    {log1p_primitive, "F>F"},   {sin_primitive, "F>F"},   {cos_primitive, "F>F"},
    {sqrt_primitive, "F>F"},    {rsqrt_primitive, "F>F"}, {tanh_primitive, "F>F"},
    {sigmoid_primitive, "F>F"}, {erf_primitive, "F>F"},
};

const rules::Operation elementary_operations[] = {
    {"exp", exp},     {"log", log},         {"sqrt", sqrt}, {"rsqrt", rsqrt},
    {"tanh", tanh},   {"sigmoid", sigmoid}, {"erf", erf},   {"expm1", expm1},
    {"log1p", log1p}, {"sin", sin},         {"cos", cos},
};

}  // namespace
}  // namespace dropjit
