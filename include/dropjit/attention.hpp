#pragma once

#include <dropjit/value.hpp>

#include <optional>

namespace dropjit {

/// The settings of `attention`.
struct AttentionOptions {
  bool train = true;  ///< False drops nothing.
  /// Broadcasts to the scores. If it is bool, true attends. Otherwise it is added to the scores.
  std::optional<Value> mask{};
  bool is_causal = false;        ///< Lets query `i` see only the keys up to `i`.
  std::optional<Value> scale{};  ///< `1 / sqrt(E)` if absent.
  /// Makes the scores a window of scores of this shape, for the draw and for `is_causal`.
  std::optional<Shape> global_shape{};
  /// Where the window starts along each axis of `global_shape`. At the origin if absent.
  std::optional<Dims> offset{};
};

/// `dropout(key, softmax(scale * q @ transpose(k) + mask), p) @ v`, without holding the scores.
///
/// `q` is `[..., H, L, E]`, `k` is `[..., G, S, E]` and `v` is `[..., G, S, F]`, all of one
/// floating-point dtype. `G` divides `H`, and head `h` reads group `h / (H / G)`. The leading axes
/// broadcast. The scores are `[..., H, L, S]`, and the result is `[..., H, L, F]`. A query that
/// sees no key gives zeros. `p` and `scale` are numbers, or broadcast to `[..., H, 1, 1]`.
DROPJIT_API Value attention(const Value& key, const Value& q, const Value& k, const Value& v,
                            const Value& p, const AttentionOptions& options = {});

}  // namespace dropjit
