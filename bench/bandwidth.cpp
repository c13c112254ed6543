// Times CPU kernels with preallocated outputs, beside a copy that moves as many bytes on the same
// threads, and beside the float32 dropout of as many contiguous elements. The three take turns, so
// that a noisy neighbour slows all alike.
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
  dj::Function function;  ///< Takes a key, and then `inputs`.
  /// The first is the data. They are made when they are needed, since some are large.
  std::function<std::vector<dj::Tensor>()> inputs;
  int tensors = 2;  ///< How many of the data's size it must read or write.
  dj::Specialize specialize = dj::Specialize::always;
  bool keeps_layout = false;  ///< Whether the result has the data's strides.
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

/// Inputs of these shapes.
auto of(const std::vector<dj::Shape>& shapes, dj::DType dtype = dj::DType::float32) {
  return [=] {
    std::vector<dj::Tensor> tensors;
    tensors.reserve(shapes.size());
    for (const dj::Shape& shape : shapes) tensors.push_back(data(shape, dtype));
    return tensors;
  };
}

/// One input, whose elements lie in another order.
auto strided(const dj::Shape& shape, const dj::Strides& strides) {
  return [=]() -> std::vector<dj::Tensor> {
    const dj::Tensor x = data(shape);
    return {{x.data(), x.dtype(), shape, {.strides = strides, .owner = x.owner()}}};
  };
}

Value drop(Value key, Value x) { return dj::dropout(key, x, p); }

dj::Function batched(dj::Function function, dj::BatchDims in_dims = {dj::unbatched, 0},
                     dj::Randomness randomness = dj::Randomness::different, int out_dim = 0) {
  return dj::vmap(std::move(function), {std::move(in_dims), out_dim, randomness});
}

std::vector<Case> cases() {
  const auto drop_backward = [](Value key, Value dy, Value v) {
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

  const dj::Shape x = {32, 512, 768};
  const dj::Shape row = {768};
  const dj::Shape small = {32, 64, 64};
  const dj::Shape square = {1024, 1024};
  const auto generic = dj::Specialize::never;
  const auto special = dj::Specialize::always;
  const auto only_softmax = [](Value, Value v) { return dj::softmax(v); };
  const auto only_norm = [](Value, Value v) { return dj::layer_norm(v, {}, {}); };
  const auto transposed = strided(x, {512L * 768, 1, 512});
  const auto heads_swapped = strided({32, 12, 512, 64}, {512L * 768, 64, 768, 1});
  const auto column_major = strided(square, {1, 1024});
  const auto channels_last = [](std::int64_t channels, std::int64_t side) {
    return strided({32, channels, side, side},
                   {channels * side * side, 1, channels * side, channels});
  };
  const auto rows_of = [](std::int64_t columns) {
    return of({{32, 512L * 768 / columns, columns}, {columns}});
  };
  return {
      {"dropout forward", batched(drop), of({x})},
      {"dropout backward", drop_backward, of({x, x})},
      {"bfloat16 forward", batched(drop), of({x}, dj::DType::bfloat16)},
      {"bfloat16 backward", drop_backward, of({x, x}, dj::DType::bfloat16)},
      {"same randomness", batched(drop, {dj::unbatched, 0}, dj::Randomness::same), of({x})},
      {"generic kernel", batched(drop), of({x}), 2, generic},
      {"odd extents", batched(drop), of({{31, 509, 767}})},
      {"batch in the middle", batched(drop, {dj::unbatched, 1}), of({{512, 32, 768}})},
      {"65,536 members of 16", batched(drop), of({{65536, 16}})},
      {"transposed", batched(drop), transposed},
      {"transposed, kept", batched(drop), transposed, 2, special, true},
      {"channels-last, 64", batched(drop), channels_last(64, 80)},
      {"channels-last, 64, kept", batched(drop), channels_last(64, 80), 2, special, true},
      {"channels-last, 3", batched(drop), channels_last(3, 384)},
      {"channels-last, 3, kept", batched(drop), channels_last(3, 384), 2, special, true},
      {"heads swapped", batched(drop), heads_swapped},
      {"heads swapped, kept", batched(drop), heads_swapped, 2, special, true},
      {"row-major dropout", batched(drop), of({square})},
      {"column-major dropout", batched(drop), column_major},
      {"row-major softmax", only_softmax, of({square})},
      {"column-major softmax", only_softmax, column_major},
      {"row-major layer norm", only_norm, of({square})},
      {"column-major layer norm", only_norm, column_major},
      {"ten times the size", batched(drop), of({{320, 512, 768}})},
      {"feature dropout", batched(features), of({{32, 8, 64, 768}})},
      {"gelu forward", block(dj::Approximate::none), of({x, row, x}), 3},
      {"gelu forward, tanh", block(dj::Approximate::tanh), of({x, row, x}), 3},
      {"gelu backward", block_backward, of({x, row, x}), 3},
      {"softmax forward", softmax, of({x, row})},
      {"softmax backward", softmax_backward, of({x, row, x}), 3},
      {"layer norm forward", norm, of({x, row, x, row, row}), 3},
      {"layer norm backward", norm_backward, of({x, row, x, row, row, x}), 5},
      {"softmax, rows of 512", softmax, rows_of(512)},
      {"softmax, rows of 49", softmax, rows_of(49)},
      {"softmax, rows of 77", softmax, rows_of(77)},
      {"softmax, rows of 197", softmax, rows_of(197)},
      {"softmax, rows of 577", softmax, rows_of(577)},
      {"softmax, 250 rows", softmax, of({{1, 250, 1000}, {1000}})},
      {"softmax, 1 row", softmax, of({{1, 1, 250'000}, {250'000}})},
      {"generic softmax", softmax, of({x, row}), 2, generic},
      {"generic layer norm", norm, of({x, row, x, row, row}), 3, generic},
      {"small dropout", batched(drop), of({small})},
      {"small gelu", block(dj::Approximate::none), of({small, {64}, small}), 3},
      {"small softmax", softmax, of({small, {64}})},
      {"small layer norm", norm, of({small, {64}, small, {64}, {64}}), 3},
      {"small softmax backward", softmax_backward, of({small, {64}, small}), 3},
      {"small layer norm backward", norm_backward, of({small, {64}, small, {64}, {64}, small}), 5},
      {"small generic dropout", batched(drop), of({small}), 2, generic},
      {"small generic softmax", softmax, of({small, {64}}), 2, generic},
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
  const std::vector<dj::Tensor> inputs = work.inputs();
  std::vector<dj::Argument> arguments = {dj::key(42)};
  arguments.insert(arguments.end(), inputs.begin(), inputs.end());
  const auto like_data = [&] {
    const dj::Tensor y = data(inputs[0].shape());
    return dj::Tensors{
        {y.data(), y.dtype(), y.shape(), {.strides = inputs[0].strides(), .owner = y.owner()}}};
  };
  dj::Tensors outputs = work.keeps_layout ? like_data() : dj::Tensors();
  const double compile = milliseconds([&] { compiled.prepare(arguments, outputs); });
  if (outputs.empty()) outputs = compiled.call(arguments);

  const std::int64_t elements = inputs[0].size();
  const std::size_t bytes = elements * dj::size_of(inputs[0].dtype()) * work.tensors / 2;
  const dj::Tensor from = data({static_cast<std::int64_t>(bytes / 4)});
  const dj::Tensor to = data(from.shape());
  const dj::Compiled plain = runtime.jit(batched(drop), {.specialize = dj::Specialize::always});
  const dj::Tensor plain_x = data({1, elements});
  const dj::Tensor plain_y = plain(dj::key(42), plain_x);

  // Short work is repeated, so that it is timed with its data in the cache and its threads awake.
  const auto repeats = static_cast<int>(std::max<std::int64_t>((1 << 23) / elements, 1));
  const auto each = [&](const std::function<void()>& call) {
    if (repeats > 1) call();
    return milliseconds([&] {
             for (int count = 0; count < repeats; ++count) call();
           }) /
           repeats;
  };
  std::vector<double> copies;
  std::vector<double> plains;
  std::vector<double> calls;
  for (int round = 0; round < rounds; ++round) {
    copies.push_back(each([&] { copy(to.data(), from.data(), bytes, runtime.threads()); }));
    plains.push_back(each([&] { plain.into(plain_y, dj::key(42), plain_x); }));
    calls.push_back(each([&] { compiled.call_into(outputs, arguments); }));
  }
  const double time = median(calls);
  std::printf("%-26s %8.3f %10.3f %7.2f %10.2f %11.0f\n", work.name.c_str(), time,
              time * 1e6 / static_cast<double>(elements), time / median(copies),
              time / median(plains), compile);
}

}  // namespace

int main(int argc, char** argv) {
  dj::RuntimeOptions options;
  options.cache.disk = false;
  if (argc > 2) options.cpu = argv[2];
  const dj::Runtime runtime(options);
  const std::string target = argc > 2 ? argv[2] : dj::Machine().cpu_target();
  std::printf("%s, %d threads, p = %g, medians of %d\n", target.c_str(), runtime.threads(), p,
              rounds);
  std::printf("%-26s %8s %10s %7s %10s %11s\n", "", "ms", "ns/element", "x copy", "x dropout",
              "compile ms");
  for (const Case& work : cases()) {
    if (argc < 2 || work.name.find(argv[1]) != std::string::npos) measure(runtime, work);
  }
}
