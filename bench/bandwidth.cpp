// Times CPU kernels beside a copy of the same tensor on the same threads. Outputs are preallocated.
// Each case alternates with the copy, so that a noisy neighbour slows both alike.
//
// Usage: bench_bandwidth [part of a case's name] [CPU level]

#include <dropjit/dropjit.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>

namespace dj = dropjit;
using dj::Value;

namespace {

constexpr double p = 0.1;
constexpr int rounds = 41;

struct Case {
  std::string name;
  dj::Function function;           ///< Takes a key, and then `inputs`.
  std::vector<dj::Tensor> inputs;  ///< The first is the one that the copy is of.
  dj::Specialize specialize = dj::Specialize::always;
};

/// Values that are spread over [-2, 2], in every page.
dj::Tensor data(const dj::Shape& shape, dj::DType dtype = dj::DType::float32) {
  dj::Tensor tensor = dj::Tensor::empty(dtype, shape);
  const std::size_t size = dj::size_of(dtype);
  auto* bytes = static_cast<std::byte*>(tensor.data());
  for (std::size_t i = 0; std::cmp_less(i, tensor.size()); ++i) {
    const auto value =
        std::bit_cast<std::array<std::byte, 4>>(static_cast<float>(i * 37 % 401) / 100 - 2);
    std::memcpy(bytes + i * size, &value[4 - size], size);  // A bfloat16 is a float's high half.
  }
  return tensor;
}

dj::Tensor strided(const dj::Tensor& tensor, const dj::Shape& shape, const dj::Strides& strides) {
  return {tensor.data(), tensor.dtype(), shape, {.strides = strides, .owner = tensor.owner()}};
}

dj::Function batched(dj::Function function, dj::BatchDims in_dims = {dj::unbatched, 0},
                     dj::Randomness randomness = dj::Randomness::different, int out_dim = 0) {
  return dj::vmap(std::move(function), {std::move(in_dims), out_dim, randomness});
}

std::vector<Case> cases() {
  const dj::Shape shape = {32, 512, 768};
  const dj::Tensor x = data(shape);
  const dj::Tensor other = data(shape);
  const dj::Tensor bias = data({768});

  const auto drop = [](Value key, Value v) { return dj::dropout(key, v, p); };
  const auto drop_backward = [=](Value key, Value dy, Value v) {
    return dj::vjp([&](Value u) { return batched(drop)(key, u); }, v).pullback(dy);
  };
  const auto block = [](dj::Approximate approximate) {
    return batched([=](Value key, Value v, Value b,
                       Value r) { return dj::dropout(key, dj::gelu(v + b, approximate), p) + r; },
                   {dj::unbatched, 0, dj::unbatched, 0});
  };
  const auto block_backward = [=](Value key, Value v, Value b, Value dy) {
    const auto forward = [&](Value u, Value c) {
      return block(dj::Approximate::none)(key, u, c, dy);
    };
    return dj::vjp(forward, v, b).pullback(dy);
  };
  const dj::Function softmax =
      batched([](Value key, Value v,
                 Value mask) { return dj::dropout(key, dj::softmax(v * 0.125 + mask), p); },
              {dj::unbatched, 0, dj::unbatched});
  const auto softmax_backward = [=](Value key, Value v, Value mask, Value dy) {
    return dj::vjp([&](Value u) { return softmax(key, u, mask); }, v).pullback(dy);
  };
  const dj::Function norm = batched(
      [](Value key, Value v, Value b, Value r, Value weight, Value shift) {
        return dj::layer_norm(dj::dropout(key, v + b, p) + r, weight, shift);
      },
      {dj::unbatched, 0, dj::unbatched, 0, dj::unbatched, dj::unbatched});
  const auto norm_backward = [=](const dj::Values& all) {
    const auto forward = [&](const dj::Values& v) {
      return norm(all[0], v[0], v[1], v[2], v[3], v[4]);
    };
    return dj::vjp(forward, dj::Values(all.begin() + 1, all.end() - 1)).pullback(all.back());
  };
  const auto features = [](Value key, Value v) { return dj::feature_dropout(key, v, p); };

  return {
      {"dropout forward", batched(drop), {x}},
      {"dropout backward", drop_backward, {other, x}},
      {"dropout, bfloat16", batched(drop), {data(shape, dj::DType::bfloat16)}},
      {"dropout, same", batched(drop, {dj::unbatched, 0}, dj::Randomness::same), {x}},
      {"dropout, generic kernel", batched(drop), {x}, dj::Specialize::never},
      {"dropout, odd extents", batched(drop), {strided(x, {31, 509, 767}, {509L * 767, 767, 1})}},
      {"dropout, batch in the middle",
       batched(drop, {dj::unbatched, 1}, dj::Randomness::different, 1),
       {strided(x, {512, 32, 768}, {32L * 768, 768, 1})}},
      {"dropout, members of 16", batched(drop), {strided(x, {786432, 16}, {16, 1})}},
      {"dropout, transposed", batched(drop), {strided(x, shape, {512L * 768, 1, 512})}},
      {"feature dropout",
       batched(features),
       {strided(x, {32, 8, 64, 768}, {512L * 768, 64L * 768, 768, 1})}},
      {"block forward", block(dj::Approximate::none), {x, bias, other}},
      {"block forward, tanh GELU", block(dj::Approximate::tanh), {x, bias, other}},
      {"block backward", block_backward, {x, bias, other}},
      {"softmax forward", softmax, {x, bias}},
      {"softmax backward", softmax_backward, {x, bias, other}},
      {"layer norm forward", norm, {x, bias, other, bias, bias}},
      {"layer norm backward", norm_backward, {x, bias, other, bias, bias, data(shape)}},
  };
}

void copy(void* to, const void* from, std::size_t bytes, int threads) {
#pragma omp parallel for num_threads(threads)
  for (int part = 0; part < threads; ++part) {
    const std::size_t begin = bytes * part / threads;
    std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin,
                bytes * (part + 1) / threads - begin);
  }
}

double milliseconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void measure(const dj::Runtime& runtime, const Case& work) {
  const dj::Compiled compiled = runtime.jit(work.function, {.specialize = work.specialize});
  std::vector<dj::Argument> arguments = {dj::key(42)};
  arguments.insert(arguments.end(), work.inputs.begin(), work.inputs.end());
  const double compile = milliseconds([&] { compiled.prepare(arguments); });
  const dj::Tensors outputs = compiled.call(arguments);

  const dj::Tensor& x = work.inputs[0];
  const std::size_t bytes = x.size() * dj::size_of(x.dtype());
  std::vector<double> copies;
  std::vector<double> calls;
  for (int round = 0; round < rounds; ++round) {
    copies.push_back(
        milliseconds([&] { copy(outputs[0].data(), x.data(), bytes, runtime.threads()); }));
    calls.push_back(milliseconds([&] { compiled.call_into(outputs, arguments); }));
  }
  std::printf("%-30s %8.2f %8.2f %7.2f %11.0f\n", work.name.c_str(), median(calls), median(copies),
              median(calls) / median(copies), compile);
}

}  // namespace

int main(int argc, char** argv) {
  dj::RuntimeOptions options;
  options.cache.disk = false;
  if (argc > 2) options.cpu = argv[2];
  const dj::Runtime runtime(options);
  std::printf("%d threads, p = %g, medians of %d\n", runtime.threads(), p, rounds);
  std::printf("%-30s %8s %8s %7s %11s\n", "", "ms", "copy ms", "ratio", "compile ms");
  for (const Case& work : cases()) {
    if (argc < 2 || work.name.find(argv[1]) != std::string::npos) measure(runtime, work);
  }
}
