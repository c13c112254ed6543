#pragma once

// The elementary functions: their values in long double, and the errors that the docs allow them.

#include <dropjit/operations.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <string_view>

namespace reference {

struct Elementary {
  std::string_view name;
  dropjit::Value (*trace)(const dropjit::Value& x);
  long double (*exact)(long double x);
  double bound;  ///< In units, for float32 and float64 alike.
  /// `x` times a gate that lies in [0, 1]. Its unit is the ULP of `x`, and not of the result.
  bool gated = false;

  /// The unit of error at `x`, where the true result is `y`.
  template <class Float>
  long double unit(long double x, long double y) const {
    using Limits = std::numeric_limits<Float>;
    const int exponent = std::max(std::ilogb(gated ? x : y), Limits::min_exponent - 1);
    return std::ldexp(1.0L, exponent - (Limits::digits - 1));
  }

  /// The error of `result` at `x`, in units. Infinite if a special value or a sign is wrong.
  template <class Float>
  double error(Float x, Float result) const {
    constexpr double wrong = std::numeric_limits<double>::infinity();
    const long double y = exact(x);
    if (std::isnan(y) || std::isnan(result)) return std::isnan(y) && std::isnan(result) ? 0 : wrong;
    if (std::signbit(y) != std::signbit(result)) return wrong;
    if (std::isinf(result) || std::isinf(y)) return result == static_cast<Float>(y) ? 0 : wrong;
    return static_cast<double>(std::abs(result - y) / unit<Float>(x, y));
  }
};

/// The largest error so far, and its argument.
struct WorstError {
  double error = 0;
  double at = 0;

  template <class Float>
  void add(const Elementary& function, Float x, Float result) {
    const double found = function.error(x, result);
    if (found > error) *this = {found, x};
  }
};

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
};

}  // namespace reference
