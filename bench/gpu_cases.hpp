#pragma once

// The programs that the GPU benchmark times, and whose kernels the report and the tests examine.

#include <dropjit/dropjit.hpp>

namespace gpu_cases {

namespace dj = dropjit;
using dj::Value;

using Program = Value (*)(Value key, Value x, Value bias, Value other);

inline Value dropout(Value key, Value x, Value /*bias*/, Value /*residual*/) {
  return dj::dropout(key, x, 0.1);
}

inline Value bias_residual(Value key, Value x, Value bias, Value residual) {
  return dj::dropout(key, x + bias, 0.1) + residual;
}

inline Value gelu_block(Value key, Value x, Value bias, Value residual) {
  return dj::dropout(key, dj::gelu(x + bias), 0.1) + residual;
}

inline Value softmax(Value key, Value x, Value mask, Value /*residual*/) {
  return dj::dropout(key, dj::softmax(x * 0.125 + mask), 0.1);
}

/// `bias` also serves as the norm's weight and bias.
inline Value layer_norm(Value key, Value x, Value bias, Value residual) {
  return dj::layer_norm(bias_residual(key, x, bias, residual), bias, bias);
}

inline dj::Function batched(Program program) {
  return dj::vmap(program, {.in_dims = {dj::unbatched, 0, dj::unbatched, 0},
                            .randomness = dj::Randomness::different});
}

/// The gradient of `x`, and that of the bias if `with_bias`.
inline dj::Function backward(Program program, bool with_bias) {
  return [=](Value key, Value x, Value bias, Value cotangent) {
    const auto forward = [&](Value x_primal, Value bias_primal) {
      return batched(program)(key, x_primal, bias_primal, cotangent);
    };
    dj::Values gradients = dj::vjp(forward, x, bias).pullback(cotangent);
    if (!with_bias) gradients.pop_back();
    return gradients;
  };
}

struct Case {
  const char* name;
  dj::Function function;
  int tensors;  ///< How many full-size tensors it must read or write. For a copy, that is two.
  /// A fused case's target is the fastest peer's time. For others it is 90% of a copy's bandwidth.
  bool fused;
};

/// Each takes a key, `[batch, rows, columns]`, `[columns]` and `[batch, rows, columns]`.
inline std::vector<Case> blocks() {
  return {{"dropout", batched(dropout), 2, false},
          {"dropout-backward", backward(dropout, false), 2, false},
          {"bias-residual", batched(bias_residual), 3, true},
          {"gelu-block", batched(gelu_block), 3, true},
          {"gelu-block-backward", backward(gelu_block, true), 3, true},
          {"softmax", batched(softmax), 2, true},
          {"softmax-backward", backward(softmax, false), 3, true},
          {"layer-norm", batched(layer_norm), 3, true},
          {"layer-norm-backward", backward(layer_norm, true), 3, true}};
}

/// Attention at p = 0.1. It takes a key, and q, k and v of shape `[batch, heads, tokens, size]`.
inline dj::Function attention(bool is_causal) {
  return [=](Value key, Value q, Value k, Value v) {
    return dj::attention(key, q, k, v, 0.1, {.is_causal = is_causal});
  };
}

/// The gradients of q, k and v. It takes the arguments of `attention`, and then a cotangent.
inline dj::Function attention_backward(bool is_causal) {
  return [=](Value key, Value q, Value k, Value v, Value cotangent) {
    const auto forward = [&](const dj::Values& x) {
      return attention(is_causal)(key, x[0], x[1], x[2]);
    };
    return dj::vjp(forward, q, k, v).pullback(cotangent);
  };
}

}  // namespace gpu_cases
