#include <dropjit/operations.hpp>

#include <numbers>

#include "jit/text/format.hpp"
#include "rules/promotion.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

Value as_float(std::string_view operation, const Value& x) {
  return rules::promote(x, rules::float_dtype(operation, {x}));
}

}  // namespace

Value relu(const Value& x) {
  if (rules::common_dtype("relu", {x}) == DType::boolean) {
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

namespace {

Value gelu_by_name(const Value& x, const std::string& approximate) {
  if (approximate != "none" && approximate != "tanh") {
    jit::fail("gelu: approximate must be 'none' or 'tanh', got '{}'", jit::one_line(approximate));
  }
  return gelu(x, approximate == "tanh" ? Approximate::tanh : Approximate::none);
}

const rules::Operation activation_operations[] = {
    {"relu", relu},
    {"silu", silu},
    {"gelu", gelu_by_name},
};

}  // namespace
}  // namespace dropjit
