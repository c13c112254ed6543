// The block dropout(gelu(x + bias)) + residual and its backward, over a batch of BERT-base
// activations, timed beside a copy of the same tensor.

#include <dropjit/dropjit.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>

namespace dj = dropjit;

namespace {

constexpr double p = 0.1;

dj::Value block(dj::Value key, dj::Value x, dj::Value bias, dj::Value residual) {
  return dj::dropout(key, dj::gelu(x + bias), p) + residual;
}

dj::Values batched(dj::Value key, dj::Value x, dj::Value bias, dj::Value residual) {
  return dj::vmap(block, {.in_dims = {dj::unbatched, 0, dj::unbatched, 0},
                          .randomness = dj::Randomness::different})(key, x, bias, residual);
}

/// The gradients of x and of the bias. The mask is drawn again from the key, and never stored.
dj::Values gradients(dj::Value key, dj::Value x, dj::Value bias, dj::Value residual, dj::Value dy) {
  const auto of_primals = [&](dj::Value v, dj::Value b) { return batched(key, v, b, residual); };
  return dj::vjp(of_primals, x, bias).pullback(dy);
}

dj::Tensor wave(const dj::Shape& shape, float amplitude) {
  dj::Tensor tensor = dj::Tensor::empty(dj::DType::float32, shape);
  auto* values = tensor.data<float>();
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    values[i] = amplitude * (static_cast<float>(i * 37 % 201) - 100.5F) / 100;
  }
  return tensor;
}

void copy(const dj::Tensor& from, const dj::Tensor& to, int threads) {
#pragma omp parallel for num_threads(threads)
  for (int part = 0; part < threads; ++part) {
    const std::int64_t begin = from.size() * part / threads;
    const std::int64_t end = from.size() * (part + 1) / threads;
    std::memcpy(to.data<float>() + begin, from.data<float>() + begin,
                sizeof(float) * (end - begin));
  }
}

double milliseconds(const std::function<void()>& work, int repeats) {
  std::vector<double> times(repeats);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// The share of elements that were dropped, or -1 if a kept element differs from the formula.
double dropped_share(const dj::Tensor& y, const dj::Tensor& x, const dj::Tensor& bias,
                     const dj::Tensor& residual) {
  constexpr std::int64_t step = 7;
  std::int64_t dropped = 0;
  for (std::int64_t i = 0; i < y.size(); i += step) {
    const double v = x.data<float>()[i] + bias.data<float>()[i % bias.size()];
    const double kept = v * (1 + std::erf(v / std::sqrt(2.0))) / 2 / (1 - p);
    const double got = y.data<float>()[i] - residual.data<float>()[i];
    if (std::abs(got - kept) < 1e-5) continue;
    if (got != 0) return -1;
    ++dropped;
  }
  return static_cast<double>(dropped * step) / static_cast<double>(y.size());
}

}  // namespace

int main() {
  const dj::Shape shape = {32, 512, 768};
  const dj::Tensor x = wave(shape, 2);
  const dj::Tensor bias = wave({768}, 0.25);
  const dj::Tensor residual = wave(shape, 1);
  const dj::Tensor y = wave(shape, 0);
  const dj::Tensor dx = wave(shape, 0);
  const dj::Tensor dbias = wave({768}, 0);
  const dj::Key key = dj::key(42);

  const dj::Runtime runtime;
  const auto just_dropout = [](dj::Value k, dj::Value v) { return dj::dropout(k, v, p); };
  const dj::Compiled dropout = runtime.jit(
      dj::vmap(just_dropout,
               {.in_dims = {dj::unbatched, 0}, .randomness = dj::Randomness::different}),
      {.name = "dropout"});
  const dj::Compiled forward = runtime.jit(batched, {.name = "block"});
  const dj::Compiled backward = runtime.jit(gradients, {.name = "block_backward"});

  std::printf("float32 %s, p = %g, %d threads\n\n", dj::to_string(shape).c_str(), p,
              runtime.threads());
  std::printf("%-15s %9s %10s %11s %9s %7s\n", "", "compiled", "from cache", "first call", "median",
              "/ copy");
  const double copy_time = milliseconds([&] { copy(x, y, runtime.threads()); }, 11);
  std::printf("%-48s %6.2f ms %7.2f\n", "copy", copy_time, 1.0);
  const auto report = [&](const char* name, const std::function<void()>& call) {
    const dj::Stats before = runtime.stats();
    const double first = milliseconds(call, 1);
    const dj::Stats after = runtime.stats();
    const double warm = milliseconds(call, 11);
    std::printf("%-15s %9d %10d %8.1f ms %6.2f ms %7.2f\n", name,
                static_cast<int>(after.compiles - before.compiles),
                static_cast<int>(after.disk_hits - before.disk_hits), first, warm,
                warm / copy_time);
  };
  report("dropout", [&] { dropout.into(y, key, x); });
  report("block forward", [&] { forward.into(y, key, x, bias, residual); });
  report("block backward", [&] { backward.into({dx, dbias}, key, x, bias, residual, y); });

  const double dropped = dropped_share(y, x, bias, residual);
  std::printf("\n%.2f%% of the block's elements were dropped\n", 100 * dropped);
  return std::abs(dropped - p) < 0.002 ? 0 : 1;
}
