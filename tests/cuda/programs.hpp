#pragma once

// The main kernels, for the tests that look at how CUDA runs them.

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

}  // namespace programs
