#pragma once

#include <dropjit/value.hpp>

#include <optional>
#include <utility>

// In all of these, `key` is one key and `x` is floating-point. `p` is the probability of dropping:
// a constant or a scalar argument, which must lie in [0, 1], or a tensor or a computed value, which
// broadcasts to the mask's shape and gives NaN where it does not lie there.

namespace dropjit {

/// The rarer settings of `dropout`.
struct DropoutOptions {
  bool train = true;  ///< False drops nothing.
  /// Draws a mask of this shape and broadcasts it: stochastic depth, locked dropout.
  std::optional<Shape> mask_shape{};
  /// Makes `x` a window of a tensor of this shape, and gives it that window of the tensor's mask.
  std::optional<Shape> global_shape{};
  /// Where the window starts along each axis of `global_shape`. At the origin if absent.
  std::optional<Dims> offset{};
};

/// Zeroes each element with probability `p`, and scales the rest by `dropout_scale(p)`.
DROPJIT_API Value dropout(const Value& key, const Value& x, const Value& p,
                          const DropoutOptions& options = {});
/// The same, or just `x` if not `train`. A template, so that `{}` means the options and not false.
template <std::same_as<bool> Bool>
Value dropout(const Value& key, const Value& x, const Value& p, Bool train) {
  return dropout(key, x, p, {.train = train});
}

/// `1 / (1 - p)` in float64, and 0 at `p = 1`: the `scale` for `native_dropout_backward`.
DROPJIT_API Value dropout_scale(const Value& p);

/// `dropout`, and its bool mask. An absent `train` means true.
DROPJIT_API std::pair<Value, Value> native_dropout(const Value& key, const Value& x, const Value& p,
                                                   std::optional<bool> train = std::nullopt);

/// `grad * mask * scale`, broadcast. A numeric mask counts by its value.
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

/// Dropout for SELU networks: it keeps a mean of 0 and a variance of 1.
DROPJIT_API Value alpha_dropout(const Value& key, const Value& x, const Value& p,
                                bool train = true);
/// `alpha_dropout` with one draw for each `(N, C)`.
DROPJIT_API Value feature_alpha_dropout(const Value& key, const Value& x, const Value& p,
                                        bool train = true);

/// `x * (1 + sqrt(p / (1 - p)) * normal(key, x.shape()))`: noise with the mean and the variance of
/// `dropout`. At `p = 1` it gives 0, as that does.
DROPJIT_API Value gaussian_dropout(const Value& key, const Value& x, const Value& p,
                                   bool train = true);

/// The bool mask that `dropout` draws for an `x` of this shape. It keeps all where `p` is bad.
DROPJIT_API Value keep_mask(const Value& key, const Shape& shape, const Value& p);
/// Numbers that are uniform in [0, 1), and independent of the key's mask.
DROPJIT_API Value uniform(const Value& key, const Shape& shape, DType dtype = DType::float32);
/// Normal numbers with mean 0 and variance 1, independent of the key's mask and of its `uniform`.
DROPJIT_API Value normal(const Value& key, const Shape& shape, DType dtype = DType::float32);

/// `dropout` with `fold_in(generator, 0)`, and the next generator, `fold_in(generator, 1)`.
/// Without a generator it gives `x` and none.
DROPJIT_API std::pair<Value, std::optional<Value>> pure_dropout(
    const std::optional<Value>& generator, const Value& x, const Value& p, bool train = true);

/// Packs a bool mask along its last axis into uint8, eight elements a byte, lowest bit first.
DROPJIT_API Value pack_mask(const Value& mask);
/// Undoes `pack_mask`. `extent` is the last extent of the mask that was packed.
DROPJIT_API Value unpack_mask(const Value& bits, std::int64_t extent);

}  // namespace dropjit
