// One step of differentially private SGD as one program: each sample's gradient is clipped, and
// their sum gets Gaussian noise. The example checks the step against plain loops.
//
// Philox is not a cryptographic generator. A privacy claim must take that into account.

#include <dropjit/dropjit.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

namespace dj = dropjit;

namespace {

constexpr int samples = 32;
constexpr int features = 1000;
constexpr double drop = 0.25;
constexpr double largest_norm = 15;
constexpr double noise_multiplier = 1.1;
constexpr double rate = 0.1;

/// Logistic regression with dropout. A label is 1 or -1.
dj::Value loss(dj::Value weights, dj::Value key, dj::Value x, dj::Value label) {
  return dj::softplus(-label * dj::sum(dj::dropout(key, x, drop) * weights));
}

dj::Value clipped_gradient(dj::Value weights, dj::Value key, dj::Value x, dj::Value label) {
  const dj::Value gradient = dj::grad(loss)(weights, key, x, label);
  return gradient * dj::clamp(largest_norm / dj::sqrt(dj::sum(dj::square(gradient))), {}, 1);
}

dj::Value step(dj::Value weights, dj::Value key, dj::Value x, dj::Value labels) {
  const dj::Value each = dj::vmap(clipped_gradient, {.in_dims = {dj::unbatched, 0, 0, 0}})(
      weights, dj::split(dj::fold_in(key, 0), samples), x, labels);
  const dj::Value noise = dj::normal(dj::fold_in(key, 1), weights.shape());
  return weights - rate / samples * (dj::sum(each, 0) + noise_multiplier * largest_norm * noise);
}

}  // namespace

int main() {
  const dj::Runtime runtime;
  const auto normals = [&](const dj::Key& key, const dj::Shape& shape, double spread) {
    return dj::Tensor(
        runtime.jit([=](dj::Value from) { return spread * dj::normal(from, shape); })(key));
  };
  const dj::Tensor weights = normals(dj::key(1), {features}, 0.05);
  const dj::Tensor x = normals(dj::key(2), {samples, features}, 1);
  std::vector<float> labels(samples, 1);
  std::fill_n(labels.begin(), samples / 2, -1);

  const dj::Key key = dj::key(42);
  const dj::Tensor updated =
      runtime.jit(step)(weights, key, x, dj::Tensor(labels.data(), {samples}));

  // Compute the same step with plain loops. Only the masks and the noise come from dropjit.
  const dj::Compiled draw_mask =
      runtime.jit([](dj::Value from) { return dj::keep_mask(from, {features}, drop); });
  const float* before = weights.data<float>();
  std::vector<double> total(features);
  int clipped = 0;
  for (int i = 0; i < samples; ++i) {
    const dj::Tensor mask = draw_mask(dj::fold_in(dj::fold_in(key, 0), i));
    std::vector<double> input(features);
    double logit = 0;
    double squares = 0;
    for (int j = 0; j < features; ++j) {
      input[j] = mask.data<bool>()[j] ? x.data<float>()[i * features + j] / (1 - drop) : 0;
      logit += input[j] * before[j];
      squares += input[j] * input[j];
    }
    const double slope = -labels[i] / (1 + std::exp(labels[i] * logit));
    const double scale = std::min(1.0, largest_norm / (std::abs(slope) * std::sqrt(squares)));
    clipped += scale < 1 ? 1 : 0;
    for (int j = 0; j < features; ++j) total[j] += scale * slope * input[j];
  }

  const dj::Tensor noise =
      normals(dj::fold_in(key, 1), {features}, noise_multiplier * largest_norm);
  double worst = 0;
  for (int j = 0; j < features; ++j) {
    const double expected = before[j] - rate / samples * (total[j] + noise.data<float>()[j]);
    const double error = std::abs(updated.data<float>()[j] - expected);
    if (std::isnan(error) || error > worst) worst = error;
  }
  std::printf("%d of %d gradients were clipped, and the step is within %.1e of the loops'\n",
              clipped, samples, worst);
  return clipped > 0 && clipped < samples && worst < 1e-6 ? 0 : 1;
}
