// Composite reductions: the variance, the standard deviation and logsumexp.

#include "rules/statistics.hpp"

#include "jit/text/format.hpp"
#include "rules/float_bits.hpp"
#include "rules/promotion.hpp"
#include "rules/reduction.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace rules;

/// The variance in float64, where the square of a narrower float can neither overflow nor
/// underflow.
Value variance(std::string_view operation, const Value& x, const Axes& dim, const Value& correction,
               bool keepdim) {
  require_floating(operation, "x", x);
  const NamedAxes axes(operation, x, dim);
  const double freedom = axes.terms - require_constant(operation, "correction", correction);
  // The graph holds the two counts and not just their quotient, so that an exported program can
  // derive them from its shapes.
  const Value factor = axes.terms / maximum(freedom, 0.0);
  return axes.shaped(moments(promote(x, DType::float64), dim).variance * factor, keepdim);
}

template <Value (*Spread)(const Value&, const Axes&, const Value&, bool)>
Value spread_by_name(const Value& x, const std::optional<Value>& correction,
                     const std::optional<Dims>& dim, bool keepdim) {
  return Spread(x, dim.value_or(all_axes(x)), correction.value_or(1), keepdim);
}

}  // namespace

Moments rules::moments(const Value& x, const Axes& dim) {
  // If the mean is far larger than the spread, its rounding error is significant beside the spread.
  // That error, `leftover`, is small, and is measured in the same pass as the variance.
  const Value rough = x - detach(mean(x, dim, true));
  const Value leftover = mean(rough, dim, true);
  const Value variance = mean(rough * rough, dim, true) - leftover * leftover;
  // Unlike `relu`, this keeps the derivative where the variance is 0, as it is for equal numbers.
  const Value bounded = where(variance < 0, 0, variance);
  return {rough - leftover, bounded};
}

Value var(const Value& x, const Axes& dim, const Value& correction, bool keepdim) {
  return promote(variance("var", x, dim, correction, keepdim), x.dtype());
}

Value var(const Value& x) { return var(x, all_axes(x)); }

Value std(const Value& x, const Axes& dim, const Value& correction, bool keepdim) {
  // The square root has no derivative at 0. As in PyTorch, it is taken to be 0.
  const Value squared = variance("std", x, dim, correction, keepdim);
  return promote(where(squared == 0, 0, sqrt(where(squared == 0, 1, squared))), x.dtype());
}

Value std(const Value& x) { return std(x, all_axes(x)); }

Value logsumexp(const Value& x, const Axes& dim, bool keepdim) {
  const Value terms = as_float("logsumexp", x);
  const NamedAxes axes("logsumexp", x, dim);
  if (axes.terms == 0) return log(sum(terms, dim, keepdim));
  const Value largest = detach(max(terms, dim, true));
  const Value shift = where(abs(largest) == infinity, 0, largest);
  return axes.shaped(log(sum(exp(terms - shift), dim, true)) + shift, keepdim);
}

namespace {

const rules::Operation statistics_operations[] = {
    {"var", spread_by_name<var>},
    {"std", spread_by_name<std>},
    {"logsumexp", over_given_axes<logsumexp>},
};

}  // namespace
}  // namespace dropjit
