// Softmax and the norms. All are composites: the planner knows none of them.

#include <dropjit/operations.hpp>

#include <limits>
#include <utility>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"
#include "rules/statistics.hpp"

namespace dropjit {
namespace {

using namespace jit;
using namespace rules;

/// `x - shift`, for a function such as softmax whose result does not depend on the shift. So
/// `shift` needs no derivative.
Value shifted(const Value& x, const Value& shift) { return x - detach(shift); }

/// The axis that a softmax runs along. As in PyTorch, a scalar is a row of one.
Axes softmax_axis(std::string_view operation, const Value& x, int dim) {
  require_floating(operation, "x", x);
  const std::size_t axis = normalize_axis(operation, dim, std::max<std::size_t>(x.rank(), 1));
  return x.rank() == 0 ? Axes{} : Axes{static_cast<std::int64_t>(axis)};
}

void check_epsilon(std::string_view operation, double eps) {
  const bool valid = eps >= 0;
  if (!valid) fail("{}: eps must not be negative or NaN, got {}", operation, eps);
}

constexpr Primitive epsilon_primitive = checked("eps", check_epsilon);

Value epsilon(std::string_view operation, const Value& eps, const Value& x) {
  require_scalar(operation, "eps", eps);
  const std::optional<double> known = constant_of(eps);
  if (known) check_epsilon(operation, *known);
  return promote(known ? passed_at_launch(*known, "eps")
                       : apply(epsilon_primitive, eps.dtype(), {eps}, {.label = operation}),
                 x.dtype());
}

/// The checked operands of a norm. A row spans as many trailing axes of `x` as the weight or the
/// bias has, or the last axis if there is neither.
class Norm {
 public:
  Norm(std::string_view operation, const Value& x, const std::optional<Value>& weight,
       const std::optional<Value>& bias)
      : x_(x), weight_(weight), bias_(bias) {
    require_floating(operation, "x", x);
    const Shape shape = x.shape();
    if (shape.empty()) fail("{}: x must have an axis, got rank 0", operation);
    const std::optional<Value>& model = weight ? weight : bias;
    const std::size_t axes = std::clamp<std::size_t>(model ? model->rank() : 1, 1, shape.size());
    Shape row;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      (axis + axes < shape.size() ? flat_ : row).push_back(shape[axis]);
    }
    flat_.push_back(element_count(row));

    for (const auto& [name, given] : {std::pair{"weight", weight}, std::pair{"bias", bias}}) {
      if (!given) continue;
      require_floating(operation, name, *given);
      if (given->shape() == row) continue;
      fail("{}: {} must have shape {}, the end of x's shape {}, got {}", operation, name, row,
           shape, given->shape());
    }
  }

  /// `x`, with each row along the last axis.
  Value rows() const { return reshape(x_, flat_); }

  /// Applies the weight and the bias. The result has the dtype and the shape of `x`.
  Value affine(Value y) const {
    const auto as_row = [&](const Value& v) {
      return promote(reshape(v, {flat_.back()}), y.dtype());
    };
    if (weight_) y = y * as_row(*weight_);
    if (bias_) y = y + as_row(*bias_);
    return reshape(y, x_.shape());
  }

 private:
  Value x_;
  std::optional<Value> weight_;
  std::optional<Value> bias_;
  Shape flat_;
};

Value row_mean(const Value& x) { return mean(x, -1, true); }

}  // namespace

Value softmax(const Value& x, int dim) {
  const Axes axis = softmax_axis("softmax", x, dim);
  if (element_count(x.shape()) == 0) return x;
  const Value weights = exp(shifted(x, max(x, axis, true)));
  return weights * (1 / sum(weights, axis, true));
}

Value log_softmax(const Value& x, int dim) {
  const Axes axis = softmax_axis("log_softmax", x, dim);
  if (element_count(x.shape()) == 0) return x;
  const Value logits = shifted(x, max(x, axis, true));
  return logits - log(sum(exp(logits), axis, true));
}

Value layer_norm(const Value& x, const std::optional<Value>& weight,
                 const std::optional<Value>& bias, const Value& eps) {
  const Norm norm("layer_norm", x, weight, bias);
  const auto [centred, variance] = moments(norm.rows(), -1);
  return norm.affine(centred * rsqrt(variance + epsilon("layer_norm", eps, x)));
}

Value rms_norm(const Value& x, const std::optional<Value>& weight,
               const std::optional<Value>& eps) {
  const Norm norm("rms_norm", x, weight, std::nullopt);
  const Value rounding = x.dtype() == DType::float64 ? std::numeric_limits<double>::epsilon()
                                                     : std::numeric_limits<float>::epsilon();
  const Value rows = norm.rows();
  return norm.affine(rows *
                     rsqrt(row_mean(rows * rows) + epsilon("rms_norm", eps.value_or(rounding), x)));
}

namespace {

int as_axis(std::string_view operation, std::int64_t dim) {
  if (!std::in_range<int>(dim)) fail("{}: dim is out of range, got {}", operation, dim);
  return static_cast<int>(dim);
}

const jit::Form normalization_forms[] = {
    {epsilon_primitive, "N>N"},
};

const rules::Operation normalization_operations[] = {
    {"softmax",
     [](const Value& x, std::int64_t dim) { return softmax(x, as_axis("softmax", dim)); }},
    {"log_softmax",
     [](const Value& x, std::int64_t dim) { return log_softmax(x, as_axis("log_softmax", dim)); }},
    {"layer_norm", layer_norm},
    {"rms_norm", rms_norm},
};

}  // namespace
}  // namespace dropjit
