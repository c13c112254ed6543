// A training loop with no hidden state: a step takes the weights and the random generator's state,
// and returns their next values. Saving those two is enough to resume the run bit for bit.

#include <dropjit/dropjit.hpp>

#include <cstdio>
#include <random>
#include <vector>

namespace dj = dropjit;

dj::Values step(dj::Value weights, dj::Value generator, dj::Value x, dj::Value targets) {
  const auto [dropped, next] = dj::pure_dropout(generator, x, 0.05);
  const auto loss = [&, inputs = dropped](dj::Value w) {
    const dj::Value error = dj::sum(inputs * w, -1) - targets;
    return dj::mean(error * error);
  };
  const dj::Value gradient = dj::grad(loss)(weights);
  return {weights - 0.1 * gradient, *next, loss(weights)};
}

int main() {
  constexpr std::int64_t samples = 256;
  constexpr std::int64_t features = 8;
  std::mt19937 random(1);
  std::vector<float> x(samples * features);
  std::vector<float> targets(samples);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x[i] = std::uniform_real_distribution<float>(-1, 1)(random);
    targets[i / features] += x[i] * static_cast<float>(i % features);  // The true weights.
  }

  float weight_values[features] = {};
  std::uint64_t generator_words[2] = {42, 0};
  float loss = 0;
  float first_loss = 0;
  const dj::Tensor weights(weight_values, {features});
  const dj::Tensor generator(generator_words, {2});

  const dj::Runtime runtime;
  const dj::Compiled train = runtime.jit(step);
  for (int i = 0; i <= 100; ++i) {
    // An output may also be an input, so the weights and the generator are updated in place.
    train.into({weights, generator, dj::Tensor(&loss, {})}, weights, generator,
               dj::Tensor(x.data(), {samples, features}), dj::Tensor(targets.data(), {samples}));
    if (i == 0) first_loss = loss;
    if (i % 20 == 0) std::printf("step %3d: loss %.3f\n", i, loss);
  }

  dj::Key expected = dj::key(42);
  for (int i = 0; i <= 100; ++i) expected = dj::fold_in(expected, 1);
  return loss < first_loss / 10 && dj::Key(generator_words[0], generator_words[1]) == expected ? 0
                                                                                               : 1;
}
