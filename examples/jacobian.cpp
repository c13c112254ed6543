// A Jacobian through dropout: one forward pass, and vmap over its pullback. Every row sees the
// forward pass's mask.

#include <dropjit/dropjit.hpp>

#include <cstdio>

namespace dj = dropjit;

std::pair<dj::Value, dj::Value> with_jacobian(dj::Value key, dj::Value x, dj::Value identity) {
  const auto f = [&](dj::Value v) { return dj::dropout(key, v * dj::sum(v), 0.5); };
  const auto [outputs, pullback] = dj::vjp(f, x);
  return {outputs[0], dj::vmap(pullback)(identity)};
}

int main() {
  constexpr int n = 6;
  const float x[n] = {1, 2, 3, 4, 5, 6};
  const float total = 21;
  float identity[n][n] = {};
  for (int i = 0; i < n; ++i) identity[i][i] = 1;
  float y[n];
  float jacobian[n][n];

  const dj::Runtime runtime;
  runtime.jit(with_jacobian)
      .into({dj::Tensor(y, {n}), dj::Tensor(&jacobian[0][0], {n, n})}, dj::key(42),
            dj::Tensor(x, {n}), dj::Tensor(&identity[0][0], {n, n}));

  // The row of a dropped output is zero. Any other row is twice the gradient of x[i] * sum(x).
  bool right = true;
  for (int i = 0; i < n; ++i) {
    std::printf("y[%d] = %3g:", i, y[i]);
    for (int j = 0; j < n; ++j) {
      std::printf(" %3g", jacobian[i][j]);
      right = right && jacobian[i][j] == (y[i] == 0 ? 0 : 2 * (x[i] + total * identity[i][j]));
    }
    std::printf("\n");
  }
  return right ? 0 : 1;
}
