#include <dropjit/operations.hpp>

#include <numbers>

#include "jit/text/format.hpp"
#include "rules/promotion.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace rules;

/// A scalar parameter of an activation, such as `alpha`. It is converted to the dtype of `x`, so it
/// never changes the result's dtype.
Value setting(std::string_view operation, std::string_view name, const Value& given,
              const Value& x) {
  require_scalar(operation, name, given);
  return promote(jit::passed_at_launch(given, name), x.dtype());
}

// `where` passes a gradient of 0 to the branch that it does not take. If `expm1` overflowed there,
// 0 times infinity would be NaN. So for a positive `x`, `expm1` is given 0 instead.
Value exponential_unit(const Value& x, const Value& alpha) {
  return where(x > 0, x, alpha * expm1(where(x > 0, 0, x)));
}

}  // namespace

Value relu(const Value& x) {
  if (common_dtype("relu", {x}) == DType::boolean) {
    jit::fail<TypeError>("relu: not defined for bool");
  }
  return where(x <= 0, 0, x);  // This way round, NaN stays NaN.
}

Value gelu(const Value& x, Approximate approximate) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const Value v = as_float("gelu", x);
  if (approximate == Approximate::none) return 0.5 * v * (1.0 + erf(v * (sqrt2 / 2)));

  // (1 + tanh(u)) / 2 is sigmoid(2u), which is cheaper and does not cancel for negative u.
  constexpr double slope = 2 * sqrt2 * inv_sqrtpi;
  return v * sigmoid(v * (slope + slope * 0.044715 * (v * v)));
}

Value silu(const Value& x) {
  const Value v = as_float("silu", x);
  return v * sigmoid(v);
}

Value leaky_relu(const Value& x, const Value& negative_slope) {
  const Value v = as_float("leaky_relu", x);
  const Value slope = setting("leaky_relu", "negative_slope", negative_slope, v);
  return where(v > 0, v, v * slope);
}

Value elu(const Value& x, const Value& alpha) {
  const Value v = as_float("elu", x);
  return exponential_unit(v, setting("elu", "alpha", alpha, v));
}

Value selu(const Value& x) {
  return 1.0507009873554805 * exponential_unit(as_float("selu", x), 1.6732632423543772);
}

Value softplus(const Value& x, const Value& beta, const Value& threshold) {
  const Value v = as_float("softplus", x);
  const Value slope = setting("softplus", "beta", beta, v);
  const Value scaled = v * slope;
  const Value is_linear = scaled > setting("softplus", "threshold", threshold, v);
  // Each side of 0 has a form whose exponential cannot overflow.
  const Value positive = scaled > 0;
  const Value curve = where(positive, scaled, 0) + log1p(exp(where(positive, -scaled, scaled)));
  return where(is_linear, v, curve / slope);
}

namespace {

Value gelu_by_name(const Value& x, const std::string& approximate) {
  if (approximate != "none" && approximate != "tanh") {
    jit::fail("gelu: approximate must be 'none' or 'tanh', got '{}'", jit::one_line(approximate));
  }
  return gelu(x, approximate == "tanh" ? Approximate::tanh : Approximate::none);
}

const rules::Operation activation_operations[] = {
    {"relu", relu}, {"silu", silu}, {"gelu", gelu_by_name}, {"leaky_relu", leaky_relu},
    {"elu", elu},   {"selu", selu}, {"softplus", softplus},
};

}  // namespace
}  // namespace dropjit
