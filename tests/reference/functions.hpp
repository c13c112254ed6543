#pragma once

// The elementary functions: their values in long double, and the errors that the docs allow them.

#include <dropjit/operations.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <string_view>

#include "reference/random.hpp"

namespace reference {

struct Elementary {
  std::string_view name;
  dropjit::Value (*trace)(const dropjit::Value& x);
  long double (*exact)(long double x);
  double bound;  ///< The largest error allowed, in ULP, for both float32 and float64.
  /// Whether the function is `x` times a gate in [0, 1]. Its error is then measured in ULP of `x`,
  /// and not of the result.
  bool gated = false;
  bool periodic = false;
};

/// How far `result` is from the true `y`, in units of the last place of `scale`. Infinite if a
/// special value or a sign is wrong.
template <class Float>
double error_of(Float result, long double y, long double scale) {
  using Limits = std::numeric_limits<Float>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(y) || std::isnan(result)) return std::isnan(y) && std::isnan(result) ? 0 : wrong;
  if (std::signbit(y) != std::signbit(result)) return wrong;
  if (std::isinf(result) || std::isinf(y)) return result == static_cast<Float>(y) ? 0 : wrong;
  const int exponent = std::max(std::ilogb(scale), Limits::min_exponent - 1);
  return static_cast<double>(std::abs(result - y) /
                             std::ldexp(1.0L, exponent - (Limits::digits - 1)));
}

/// The largest error so far, and the argument (for `pow`, the base) at which it occurred.
struct WorstError {
  double error = 0;
  double at = 0;

  template <class Float>
  void add(const Elementary& function, Float x, Float result) {
    const long double y = function.exact(x);
    keep(error_of(result, y, function.gated ? x : y), x);
  }

  template <class Float>
  void add_power(Float x, Float exponent, Float result) {
    const long double y = std::pow<long double>(x, exponent);
    keep(error_of(result, y, y), x);
  }

  void keep(double found, double x) {
    if (found > error) *this = {found, x};
  }
};

/// A random base and exponent. Their power may underflow, overflow, or have any size between.
template <class Float>
std::pair<Float, Float> draw_power(Random& random) {
  const double widest = std::numeric_limits<Float>::max_exponent * 1.2;
  const auto within = [&](double limit) { return limit * (2 * random.unit() - 1); };
  const auto x = static_cast<Float>(std::exp2(within(random.pick({1e-4, 0.6, 8.0, widest}))));
  const auto y = static_cast<Float>(within(random.pick({8.0, widest})) / std::log2(x));
  return random.one_in(4) ? std::pair(-x, std::round(y)) : std::pair(x, y);
}

inline long double logistic(long double x) { return 1 / (1 + std::exp(-x)); }

inline constexpr Elementary elementary_functions[] = {
    {"exp", dropjit::exp, [](long double x) { return std::exp(x); }, 1.5},
    {"log", dropjit::log, [](long double x) { return std::log(x); }, 1.5},
    {"sqrt", dropjit::sqrt, [](long double x) { return std::sqrt(x); }, 0.501},
    {"rsqrt", dropjit::rsqrt, [](long double x) { return 1 / std::sqrt(x); }, 1.5},
    {"tanh", dropjit::tanh, [](long double x) { return std::tanh(x); }, 2},
    {"sigmoid", dropjit::sigmoid, logistic, 3},
    {"erf", dropjit::erf, [](long double x) { return std::erf(x); }, 2},
    {"gelu", [](const dropjit::Value& x) { return dropjit::gelu(x); },
     [](long double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<long double>); }, 3,
     true},
    {"gelu_tanh",
     [](const dropjit::Value& x) { return dropjit::gelu(x, dropjit::Approximate::tanh); },
     [](long double x) {
       // (1 + tanh(u)) / 2, in the form that does not cancel.
       const long double slope = std::sqrt(2 / std::numbers::pi_v<long double>);
       return x * logistic(2 * slope * (x + 0.044715L * x * x * x));
     },
     3, true},
    {"silu", dropjit::silu, [](long double x) { return x * logistic(x); }, 3, true},
    {"expm1", dropjit::expm1, [](long double x) { return std::expm1(x); }, 2.5},
    {"log1p", dropjit::log1p, [](long double x) { return std::log1p(x); }, 2},
    {"sin", dropjit::sin, [](long double x) { return std::sin(x); }, 1.5, false, true},
    {"cos", dropjit::cos, [](long double x) { return std::cos(x); }, 1.5, false, true},
    {"leaky_relu", [](const dropjit::Value& x) { return dropjit::leaky_relu(x); },
     [](long double x) { return x > 0 ? x : x / 100; }, 1.5},
    {"elu", [](const dropjit::Value& x) { return dropjit::elu(x); },
     [](long double x) { return x > 0 ? x : std::expm1(x); }, 2},
    {"selu", dropjit::selu,
     [](long double x) {
       return 1.05070098735548049342L * (x > 0 ? x : 1.67326324235437728482L * std::expm1(x));
     },
     4},
    {"softplus", [](const dropjit::Value& x) { return dropjit::softplus(x); },
     [](long double x) { return x > 20 ? x : std::log1p(std::exp(x)); }, 3},
};

/// The error bound of `pow`, which is not in the table because it has two arguments.
inline constexpr double power_bound = 2;

}  // namespace reference
