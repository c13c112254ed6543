#pragma once

/// @file
/// The dropout family, its masks, and random numbers.

#include <dropjit/value.hpp>

#include <optional>
#include <utility>

namespace dropjit {

/// The less common settings of `dropout`.
struct DropoutOptions {
  bool train = true;  ///< If false, nothing is dropped.
  /// Draws a mask of this shape, and broadcasts it to `x`, or to `global_shape` if there is one.
  /// Elements then share a draw, as stochastic depth and locked dropout need.
  std::optional<Shape> mask_shape{};
  /// For dropout on one shard of a larger tensor: the shape of the whole tensor. `x` is then a
  /// window of that tensor, and gets the same window of the whole tensor's mask.
  std::optional<Shape> global_shape{};
  /// Where the window starts along each axis of `global_shape`. By default at the origin.
  std::optional<Dims> offset{};
};

/// @name Dropout and random numbers
/// In these functions, `key` is a single key, `x` is floating-point, and `p` is the probability of
/// dropping an element. If `train` is false, nothing is dropped.
///
/// `p` must lie in [0, 1]. A host scalar outside that range throws `ValueError`. `p` may also be a
/// tensor or a computed value that broadcasts to the mask's shape. The result is then NaN wherever
/// `p` is out of range.
/// @{

/// Zeroes each element of `x` with probability `p`, and scales the rest by `1 / (1 - p)`. For a
/// given `p`, the mask depends only on `key` and on each element's position.
DROPJIT_API Value dropout(const Value& key, const Value& x, const Value& p,
                          const DropoutOptions& options = {});
/// `dropout` with `train` as its only option. If `train` is false, it returns `x`. This is a
/// template so that `{}` as the last argument means the default options, and not false.
template <std::same_as<bool> Bool>
Value dropout(const Value& key, const Value& x, const Value& p, Bool train) {
  return dropout(key, x, p, {.train = train});
}

/// The factor by which `dropout` scales the elements that it keeps: `1 / (1 - p)` in float64, or 0
/// at `p = 1`. Pass it as the `scale` of `native_dropout_backward`.
DROPJIT_API Value dropout_scale(const Value& p);

/// Returns the result of `dropout`, and its bool mask, which is true where an element is kept. An
/// absent `train` means true.
DROPJIT_API std::pair<Value, Value> native_dropout(const Value& key, const Value& x, const Value& p,
                                                   std::optional<bool> train = std::nullopt);

/// Dropout's gradient from a stored mask: `grad * mask * scale`, with broadcasting. If `mask` is
/// numeric and not bool, its values are the factors.
DROPJIT_API Value native_dropout_backward(const Value& grad, const Value& mask, const Value& scale);

/// Drops whole channels: one draw for each `(N, C)` of an `(N, C, ...)` input.
DROPJIT_API Value feature_dropout(const Value& key, const Value& x, const Value& p,
                                  bool train = true);

/// Drops whole channels of a `(C, L)` or `(N, C, L)` input.
DROPJIT_API Value dropout1d(const Value& key, const Value& x, const Value& p, bool train = true);
/// Drops whole channels of a `(C, H, W)` or `(N, C, H, W)` input.
DROPJIT_API Value dropout2d(const Value& key, const Value& x, const Value& p, bool train = true);
/// Drops whole channels of a `(C, D, H, W)` or `(N, C, D, H, W)` input.
DROPJIT_API Value dropout3d(const Value& key, const Value& x, const Value& p, bool train = true);

/// Dropout for SELU networks. If `x` has mean 0 and variance 1, so does the result.
DROPJIT_API Value alpha_dropout(const Value& key, const Value& x, const Value& p,
                                bool train = true);
/// `alpha_dropout` of whole channels: one draw for each `(N, C)` of an `(N, C, ...)` input.
DROPJIT_API Value feature_alpha_dropout(const Value& key, const Value& x, const Value& p,
                                        bool train = true);

/// Multiplies `x` by Gaussian noise, so that the result has the mean and the variance of `dropout`.
/// It computes `x * (1 + sqrt(p / (1 - p)) * normal(key, x.shape()))`. At `p = 1` it gives 0, as
/// `dropout` does.
DROPJIT_API Value gaussian_dropout(const Value& key, const Value& x, const Value& p,
                                   bool train = true);

/// The bool mask that `dropout` draws for an `x` of this shape. It is true where an element is
/// kept, and also wherever a tensor `p` is out of range.
DROPJIT_API Value keep_mask(const Value& key, const Shape& shape, const Value& p);
/// Random numbers that are uniform in [0, 1). They are independent of the same key's dropout mask.
DROPJIT_API Value uniform(const Value& key, const Shape& shape, DType dtype = DType::float32);
/// Normal random numbers with mean 0 and variance 1. They are independent of the same key's dropout
/// mask and `uniform` numbers.
DROPJIT_API Value normal(const Value& key, const Shape& shape, DType dtype = DType::float32);

/// Dropout that also returns the key for the next random operation. It returns the result of
/// `dropout` with the key `fold_in(generator, 0)`, and the next generator, `fold_in(generator, 1)`.
/// Without a generator, it returns `x` and no generator.
DROPJIT_API std::pair<Value, std::optional<Value>> pure_dropout(
    const std::optional<Value>& generator, const Value& x, const Value& p, bool train = true);

/// Packs a bool mask along its last axis into uint8, eight elements a byte, lowest bit first.
DROPJIT_API Value pack_mask(const Value& mask);
/// Undoes `pack_mask`. `extent` is the extent of the original mask's last axis.
DROPJIT_API Value unpack_mask(const Value& bits, std::int64_t extent);

/// @}

}  // namespace dropjit
