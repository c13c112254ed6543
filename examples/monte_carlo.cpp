// Monte Carlo dropout: one input under many masks gives a prediction and its uncertainty.

#include <dropjit/dropjit.hpp>

#include <cmath>
#include <cstdio>

namespace dj = dropjit;

constexpr double p = 0.2;

dj::Value predict(dj::Value key, dj::Value x, dj::Value weights) {
  return dj::sum(dj::dropout(key, x, p) * weights);
}

std::pair<dj::Value, dj::Value> mean_and_variance(dj::Value key, dj::Value x, dj::Value weights) {
  // No argument is batched: the members differ in their masks alone.
  const dj::Value draws =
      dj::vmap(predict, {.in_dims = {dj::unbatched, dj::unbatched, dj::unbatched},
                         .randomness = dj::Randomness::different,
                         .batch_size = 100'000})(key, x, weights);
  const dj::Value mean = dj::mean(draws);
  return {mean, dj::mean((draws - mean) * (draws - mean))};
}

int main() {
  const float x[] = {1, 2, 3, 4};
  const float weights[] = {0.5, -1, 2, 1};
  float mean = 0;
  float variance = 0;

  const dj::Runtime runtime;
  runtime.jit(mean_and_variance)
      .into({dj::Tensor(&mean, {}), dj::Tensor(&variance, {})}, dj::key(42), dj::Tensor(x, {4}),
            dj::Tensor(weights, {4}));

  // For a linear model, the exact mean and variance are known.
  double true_mean = 0;
  double true_variance = 0;
  for (int i = 0; i < 4; ++i) {
    const double term = x[i] * weights[i];
    true_mean += term;
    true_variance += term * term * p / (1 - p);
  }
  std::printf("mean %.3f (exactly %.3f), variance %.3f (exactly %.3f)\n", mean, true_mean, variance,
              true_variance);
  return std::abs(mean - true_mean) < 0.05 && std::abs(variance - true_variance) < 0.3 ? 0 : 1;
}
