// The gradient of each sample's loss, as differentially private training needs it: vmap of grad.

#include <dropjit/dropjit.hpp>

#include <cstdio>

namespace dj = dropjit;

dj::Value loss(dj::Value weights, dj::Value key, dj::Value x, dj::Value target) {
  const dj::Value error = dj::sum(dj::dropout(key, x, 0.5) * weights) - target;
  return error * error / 2;
}

int main() {
  constexpr int samples = 3;
  constexpr int features = 4;
  const float weights[features] = {1, -2, 3, -4};
  const float x[samples][features] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
  const float targets[samples] = {1, 0, -1};
  float gradients[samples][features];

  // All samples share the weights. Each has its own mask.
  const dj::Runtime runtime;
  const dj::Compiled per_sample =
      runtime.jit(dj::vmap(dj::grad(loss), {.in_dims = {dj::unbatched, dj::unbatched, 0, 0},
                                            .randomness = dj::Randomness::different}));
  per_sample.into(dj::Tensor(&gradients[0][0], {samples, features}),
                  dj::Tensor(weights, {features}), dj::key(42),
                  dj::Tensor(&x[0][0], {samples, features}), dj::Tensor(targets, {samples}));

  // Sample i's mask came from fold_in(key, i). Its gradient should be its error times its input
  // after dropout.
  const dj::Compiled drop =
      runtime.jit([](dj::Value key, dj::Value v) { return dj::dropout(key, v, 0.5); });
  bool right = true;
  for (int i = 0; i < samples; ++i) {
    float dropped[features];
    drop.into(dj::Tensor(dropped, {features}), dj::fold_in(dj::key(42), i),
              dj::Tensor(x[i], {features}));
    float error = -targets[i];
    for (int j = 0; j < features; ++j) error += dropped[j] * weights[j];
    std::printf("sample %d:", i);
    for (int j = 0; j < features; ++j) {
      std::printf(" %7g", gradients[i][j]);
      right = right && gradients[i][j] == error * dropped[j];
    }
    std::printf("\n");
  }
  return right ? 0 : 1;
}
