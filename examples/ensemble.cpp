// An ensemble in one call: each model has its own weights, key and rate of feature dropout.

#include <dropjit/dropjit.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace dj = dropjit;

dj::Value model(dj::Value key, dj::Value gain, dj::Value p, dj::Value images) {
  return dj::feature_dropout(key, dj::relu(images * gain), p);
}

int main() {
  constexpr int models = 3;
  constexpr int channels = 1000;
  constexpr int pixels = 16;
  const float gains[models] = {1, 2, 3};
  const float rates[models] = {0, 0.5, 0.75};
  const std::vector<float> image(std::size_t{channels} * pixels, 1);

  // The keys are batched like any other argument, so `vmap` needs no `randomness` option.
  const dj::Runtime runtime;
  const dj::Compiled ensemble = runtime.jit(dj::vmap(model, {.in_dims = {0, 0, 0, dj::unbatched}}));
  const dj::Tensor y =
      ensemble(dj::split(dj::key(42), models), dj::Tensor(gains, {models}),
               dj::Tensor(rates, {models}), dj::Tensor(image.data(), {1, channels, 4, 4}));

  // A channel is dropped or kept as a whole, at its model's rate.
  bool right = true;
  const float* channel = y.data<float>();
  for (int m = 0; m < models; ++m) {
    int dropped = 0;
    for (int c = 0; c < channels; ++c, channel += pixels) {
      dropped += channel[0] == 0 ? 1 : 0;
      const float expected = channel[0] == 0 ? 0 : gains[m] / (1 - rates[m]);
      right = right && std::count(channel, channel + pixels, expected) == pixels;
    }
    std::printf("model %d, p = %.2f: %d of %d channels dropped\n", m, rates[m], dropped, channels);
    right = right && std::abs(dropped - static_cast<int>(rates[m] * channels)) < 60;
  }
  return right ? 0 : 1;
}
