#pragma once

// The programs that many tests share: the operations around a transformer's dropouts.

#include <dropjit/dropjit.hpp>

namespace programs {

namespace dj = dropjit;

inline dj::Value dropout(dj::Value key, dj::Value x) { return dj::dropout(key, x, 0.25); }

inline dj::Value block(dj::Value key, dj::Value x, dj::Value bias, dj::Value residual) {
  return dj::dropout(key, dj::gelu(x + bias), 0.1) + residual;
}

/// `block` over the first axis of `x` and `residual`, each member with its own mask.
inline dj::Function batched_block() {
  return dj::vmap(block, {.in_dims = {dj::unbatched, 0, dj::unbatched, 0},
                          .randomness = dj::Randomness::different});
}

/// The gradients of `x` and `bias`. The latter is a sum, so it needs a workspace.
inline dj::Values block_backward(dj::Value key, dj::Value x, dj::Value bias, dj::Value cotangent) {
  const auto forward = [&](dj::Value x_primal, dj::Value bias_primal) {
    return batched_block()(key, x_primal, bias_primal, cotangent);
  };
  return dj::vjp(forward, x, bias).pullback(cotangent);
}

inline constexpr double p = 0.1;
inline constexpr double scale = 0.125;
inline constexpr double eps = 1e-5;

/// Takes a key, a batch of scores, and a mask to add to each row.
inline dj::Function batched_attention() {
  const auto attention = [](dj::Value key, dj::Value scores, dj::Value mask) {
    return dj::dropout(key, dj::softmax(scores * scale + mask), p);
  };
  return dj::vmap(attention, {.in_dims = {dj::unbatched, 0, dj::unbatched},
                              .randomness = dj::Randomness::different});
}

inline dj::Values attention_backward(dj::Value key, dj::Value scores, dj::Value mask,
                                     dj::Value cotangent) {
  const auto forward = [&](dj::Value primal) { return batched_attention()(key, primal, mask); };
  return dj::vjp(forward, scores).pullback(cotangent);
}

/// Adds a bias, applies dropout, adds `skip`, and normalises: with layer norm if `centres`, or else
/// with RMS norm. Returns the norm's output and its input, the sum.
inline dj::Function residual(bool centres) {
  return [=](dj::Value key, dj::Value x, dj::Value bias, dj::Value skip, dj::Value weight,
             dj::Value shift) {
    const dj::Value sum = dj::dropout(key, x + bias, p) + skip;
    return std::pair(
        centres ? dj::layer_norm(sum, weight, shift, eps) : dj::rms_norm(sum, weight, eps), sum);
  };
}

inline dj::Function batched_residual(bool centres) {
  const auto none = dj::unbatched;
  return dj::vmap(residual(centres), {.in_dims = {none, 0, none, 0, none, none},
                                      .randomness = dj::Randomness::different});
}

/// The gradients of the norm's output with respect to each tensor that it uses. `all` holds the
/// arguments of `forward`, and then a cotangent.
inline dj::Values residual_gradients(bool centres, const dj::Function& forward,
                                     const dj::Values& all) {
  const auto of_primals = [&](const dj::Values& v) {
    return forward(all[0], v[0], v[1], v[2], v[3], centres ? v[4] : all[5])[0];
  };
  return dj::vjp(of_primals, dj::Values(all.begin() + 1, all.end() - (centres ? 1 : 2)))
      .pullback(all.back());
}

/// `residual_gradients` for a batch. The gradient of a shared tensor is summed over the members.
inline dj::Function residual_backward(bool centres) {
  return [=](const dj::Values& all) {
    return residual_gradients(centres, batched_residual(centres), all);
  };
}

}  // namespace programs
