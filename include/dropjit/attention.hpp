#pragma once

/// @file
/// Attention with dropout, computed without holding the attention weights in memory.

#include <dropjit/value.hpp>

#include <optional>

namespace dropjit {

/// The settings of `attention`.
struct AttentionOptions {
  bool train = true;  ///< If false, nothing is dropped.
  /// An attention mask, which broadcasts to the scores. A query attends to a key where a bool mask
  /// is true. A floating-point mask is added to the scores.
  std::optional<Value> mask{};
  bool is_causal = false;        ///< If true, query `i` sees only the keys up to `i`.
  std::optional<Value> scale{};  ///< The factor on the scores. By default `1 / sqrt(E)`.
  /// For computing one shard of a larger attention: the shape of the whole scores. The dropout mask
  /// and `is_causal` then use each score's position in the whole.
  std::optional<Shape> global_shape{};
  /// Where the shard starts along each axis of `global_shape`. By default at the origin.
  std::optional<Dims> offset{};
};

/// Scaled dot-product attention with dropout on its weights. It computes
/// `dropout(key, softmax(scale * q @ transpose(k) + mask), p) @ v` without holding the scores, the
/// input of that softmax, in memory.
///
/// `q` is `[..., H, L, E]`: `H` heads of `L` queries each. `k` is `[..., G, S, E]` and `v` is
/// `[..., G, S, F]`: `G` groups of `S` keys and values each. All three have the same floating-point
/// dtype, and their leading axes broadcast. `G` must divide `H`, and head `h` reads group
/// `h / (H / G)`. The scores are `[..., H, L, S]`, and the result is `[..., H, L, F]`.
///
/// `key` is the random key for dropout. `p` and `options.scale` are numbers, or tensors that
/// broadcast to `[..., H, 1, 1]`. A query whose keys are all masked out gets a result of zeros.
DROPJIT_API Value attention(const Value& key, const Value& q, const Value& k, const Value& v,
                            const Value& p, const AttentionOptions& options = {});

}  // namespace dropjit
