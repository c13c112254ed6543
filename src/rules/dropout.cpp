// The dropout family. All are composites, so their batching and derivatives come for free.

#include <dropjit/dropout.hpp>
#include <dropjit/key.hpp>
#include <dropjit/operations.hpp>

#include "jit/text/format.hpp"
#include "rules/linear.hpp"
#include "rules/mask.hpp"
#include "rules/noise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;
using namespace rules;

/// The checked probability and the mask of one call, for any variant of dropout.
struct Draw {
  Probability p;
  Value keep;     ///< Broadcasts to the shape of x.
  bool identity;  ///< Nothing is dropped, and that is known at trace time.
};

/// The positions in the mask stream for a tensor of `shape`. If the tensor is a window into
/// `global_shape`, they are its part of the whole tensor's mask.
MaskPositions mask_positions(std::string_view operation, const Shape& shape,
                             const DropoutOptions& options) {
  const Dims offset =
      window_offset(operation, "x of shape", shape, options.global_shape, options.offset);
  const Shape global = options.global_shape.value_or(shape);
  Shape mask = options.mask_shape.value_or(global);
  if (!broadcasts_to(mask, global)) {
    fail("{}: mask_shape {} does not broadcast to {}", operation, mask, global);
  }
  while (mask.size() < global.size()) mask = inserted(mask, 0, 1);

  MaskPositions positions{mask, row_major(mask)};
  std::int64_t start = 0;
  for (std::size_t axis = 0; axis < mask.size(); ++axis) {
    if (mask[axis] != global[axis]) continue;
    positions.shape[axis] = shape[axis];
    if (shape[axis] > 0) start += offset[axis] * positions.strides[axis];
  }
  if (options.global_shape) positions.start = start;
  return positions;
}

void check_fit(std::string_view operation, const Value& p, const Shape& mask) {
  if (!broadcasts_to(p.shape(), mask)) {
    fail("{}: p of shape {} does not broadcast to the mask's shape {}", operation, p.shape(), mask);
  }
}

Draw draw(std::string_view operation, const Value& key, const Value& x, const Value& p,
          const DropoutOptions& options) {
  check_one_key(operation, key);
  require_floating(operation, "x", x);
  const Probability checked = probability(operation, p);
  const MaskPositions positions = mask_positions(operation, x.shape(), options);
  check_fit(operation, p, positions.shape);
  if (!options.train) return {checked, constant_mask(true, x.shape()), true};

  // A mask that many elements share is stored, so that it is drawn only once, whatever order the
  // elements are visited in.
  const Value keep = draw_mask(operation, key, positions, checked);
  const bool shared = positions.shape != x.shape() && checked.known != 0 && checked.known != 1;
  return {checked, shared ? stored(keep, "many elements share each draw of this mask") : keep,
          checked.known == 0};
}

/// Rounds a float64 factor once, to the type that `x` is computed in. The reshape turns a host
/// scalar into a tensor, so that it keeps that dtype.
Value to_compute(const Value& factor, const Value& x) {
  return reshape(promote(factor, x.dtype()), factor.shape());
}

Value rescale(const Value& x, const Draw& mask) {
  if (mask.identity) return x;
  // A product, not a select: a NaN must not vanish just because it was dropped.
  return x * where(mask.keep, to_compute(keep_scale(mask.p), x), 0);
}

/// Sets dropped elements to SELU's lower limit, and then restores the mean and the variance.
Value saturate(const Value& x, const Draw& mask) {
  if (mask.identity) return x;
  constexpr double alpha = 1.7580993408473766;
  const Value a = unless_all_dropped(
      mask.p, [](const Value& p) { return rsqrt((alpha * alpha * p + 1.0) * (1.0 - p)); });
  const Value kept_shift = to_compute(alpha * a * mask.p.value, x);
  const Value dropped_shift = to_compute(alpha * a * (mask.p.value - 1.0), x);
  return x * where(mask.keep, to_compute(a, x), 0) + where(mask.keep, kept_shift, dropped_shift);
}

/// One draw for each index of the first `axes` axes.
DropoutOptions per_channel(const Value& x, std::size_t axes, bool train) {
  Shape mask = x.shape();
  std::fill(mask.begin() + axes, mask.end(), 1);
  return {.train = train, .mask_shape = mask};
}

Draw draw_features(std::string_view operation, const Value& key, const Value& x, const Value& p,
                   bool train) {
  if (x.rank() < 2) fail("{}: x must have rank 2 or more, got shape {}", operation, x.shape());
  return draw(operation, key, x, p, per_channel(x, 2, train));
}

Value drop_channels(std::string_view operation, std::size_t spatial, const Value& key,
                    const Value& x, const Value& p, bool train) {
  if (x.rank() != spatial + 1 && x.rank() != spatial + 2) {
    fail("{}: x must have rank {} or {}, got shape {}", operation, spatial + 1, spatial + 2,
         x.shape());
  }
  return rescale(x, draw(operation, key, x, p, per_channel(x, x.rank() - spatial, train)));
}

}  // namespace

Value dropout(const Value& key, const Value& x, const Value& p, const DropoutOptions& options) {
  return rescale(x, draw("dropout", key, x, p, options));
}

Value dropout_scale(const Value& p) { return keep_scale(probability("dropout_scale", p)); }

std::pair<Value, Value> native_dropout(const Value& key, const Value& x, const Value& p,
                                       std::optional<bool> train) {
  const Draw mask = draw("native_dropout", key, x, p, {.train = train.value_or(true)});
  return {rescale(x, mask), mask.keep};
}

Value native_dropout_backward(const Value& grad, const Value& mask, const Value& scale) {
  constexpr std::string_view operation = "native_dropout_backward";
  require_floating(operation, "grad", grad);
  common_dtype(operation, {grad, mask, scale});
  common_shape(operation, {grad, mask, scale});
  return grad * mask * passed_at_launch(scale, "scale");
}

Value feature_dropout(const Value& key, const Value& x, const Value& p, bool train) {
  return rescale(x, draw_features("feature_dropout", key, x, p, train));
}

Value dropout1d(const Value& key, const Value& x, const Value& p, bool train) {
  return drop_channels("dropout1d", 1, key, x, p, train);
}

Value dropout2d(const Value& key, const Value& x, const Value& p, bool train) {
  return drop_channels("dropout2d", 2, key, x, p, train);
}

Value dropout3d(const Value& key, const Value& x, const Value& p, bool train) {
  return drop_channels("dropout3d", 3, key, x, p, train);
}

Value alpha_dropout(const Value& key, const Value& x, const Value& p, bool train) {
  return saturate(x, draw("alpha_dropout", key, x, p, {.train = train}));
}

Value feature_alpha_dropout(const Value& key, const Value& x, const Value& p, bool train) {
  return saturate(x, draw_features("feature_alpha_dropout", key, x, p, train));
}

Value gaussian_dropout(const Value& key, const Value& x, const Value& p, bool train) {
  constexpr std::string_view operation = "gaussian_dropout";
  check_one_key(operation, key);
  require_floating(operation, "x", x);
  const Probability checked = probability(operation, p);
  check_fit(operation, p, x.shape());
  if (!train || checked.known == 0) return x;
  const Value mean = to_compute(checked.value < 1.0, x);
  if (checked.known == 1) return x * mean;
  const Value spread =
      unless_all_dropped(checked, [](const Value& q) { return sqrt(q / (1.0 - q)); });
  return x * (mean + to_compute(spread, x) * draw_normal(operation, key, x.shape(), x.dtype()));
}

Value keep_mask(const Value& key, const Shape& shape, const Value& p) {
  constexpr std::string_view operation = "keep_mask";
  check_one_key(operation, key);
  checked_count(operation, "shape", shape);
  const Probability checked = probability(operation, p);
  check_fit(operation, p, shape);
  return draw_mask(operation, key, {shape, row_major(shape)}, checked);
}

std::pair<Value, std::optional<Value>> pure_dropout(const std::optional<Value>& generator,
                                                    const Value& x, const Value& p, bool train) {
  constexpr std::string_view operation = "pure_dropout";
  if (!generator) {
    require_floating(operation, "x", x);
    probability(operation, p);
    return {x, std::nullopt};
  }
  check_one_key(operation, *generator);
  return {rescale(x, draw(operation, fold_in(*generator, 0), x, p, {.train = train})),
          fold_in(*generator, 1)};
}

namespace {

const rules::Operation dropout_operations[] = {
    {"dropout",
     [](const Value& key, const Value& x, const Value& p, bool train,
        const std::optional<Shape>& mask_shape, const std::optional<Shape>& global_shape,
        const std::optional<Dims>& offset) {
       return dropout(key, x, p, {train, mask_shape, global_shape, offset});
     }},
    {"dropout_scale", dropout_scale},
    {"native_dropout", native_dropout},
    {"native_dropout_backward", native_dropout_backward},
    {"feature_dropout", feature_dropout},
    {"dropout1d", dropout1d},
    {"dropout2d", dropout2d},
    {"dropout3d", dropout3d},
    {"alpha_dropout", alpha_dropout},
    {"feature_alpha_dropout", feature_alpha_dropout},
    {"gaussian_dropout", gaussian_dropout},
    {"keep_mask",
     [](const Value& key, const Value& p, const Shape& shape) { return keep_mask(key, shape, p); }},
    {"pure_dropout",
     [](const std::optional<Value>& generator, const Value& x, const Value& p, bool train) {
       const auto [y, next] = pure_dropout(generator, x, p, train);
       return std::pair(y, next.value_or(Value()));
     }},
};

}  // namespace
}  // namespace dropjit
