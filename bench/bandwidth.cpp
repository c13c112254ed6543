// Times CPU kernels with preallocated outputs. Each kernel alternates with a yardstick, so that
// other load on the machine slows both alike. The yardstick is a copy of as many bytes on the same
// threads, or another kernel.
//
// Usage: bench_bandwidth [--json] [part of a case's name] [CPU level]

#include <dropjit/dropjit.hpp>

#include <nlohmann/json.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>

namespace dj = dropjit;
using dj::Value;

namespace {

constexpr double p = 0.1;
constexpr int rounds = 41;

constexpr const char* a_copy = "a copy";

struct Work {
  dj::Function function;  ///< Takes a key, and then `inputs`.
  /// Makes the inputs on demand, since some are large. The first is the main input, "the data".
  std::function<std::vector<dj::Tensor>()> inputs;
  int tensors = 2;  ///< How many tensors of the data's size the function must read or write.
  dj::Specialize specialize = dj::Specialize::always;
  bool keeps_layout = false;  ///< Whether the result has the data's strides.
};

struct Case {
  std::string name;
  Work work;
  /// The yardstick: a copy, or another case's name. Empty if this case serves only as a yardstick.
  std::string beside = a_copy;
  /// The highest ratio allowed of its time to the yardstick's, or 0 for no target.
  double target = 0;
};

/// A tensor of values spread over [-2, 2]. Writing them touches every page.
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

/// A function that makes inputs of these shapes.
auto of(const std::vector<dj::Shape>& shapes, dj::DType dtype = dj::DType::float32) {
  return [=] {
    std::vector<dj::Tensor> tensors;
    tensors.reserve(shapes.size());
    for (const dj::Shape& shape : shapes) tensors.push_back(data(shape, dtype));
    return tensors;
  };
}

/// A function that makes one input with these strides.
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
  const auto generic = [](Work work) {
    work.specialize = dj::Specialize::never;
    return work;
  };
  const auto kept = [](Work work) {
    work.keeps_layout = true;
    return work;
  };
  const auto only_softmax = [](Value, Value v) { return dj::softmax(v); };
  const auto only_norm = [](Value, Value v) { return dj::layer_norm(v, {}, {}); };
  const auto column_major = strided(square, {1, 1024});
  const auto channels_last = [](std::int64_t channels, std::int64_t side) -> Work {
    return {batched(drop), strided({32, channels, side, side},
                                   {channels * side * side, 1, channels * side, channels})};
  };
  const auto rows_of = [&](std::int64_t columns) -> Work {
    return {softmax, of({{32, 512L * 768 / columns, columns}, {columns}})};
  };
  const Work dropout = {batched(drop), of({x})};
  const Work transposed = {batched(drop), strided(x, {512L * 768, 1, 512})};
  const Work heads_swapped = {batched(drop), strided({32, 12, 512, 64}, {512L * 768, 64, 768, 1})};
  const Work softmax_forward = {softmax, of({x, row})};
  const Work norm_forward = {norm, of({x, row, x, row, row}), 3};
  const Work small_dropout = {batched(drop), of({small})};
  const Work small_softmax = {softmax, of({small, {64}})};
  const Work small_norm = {norm, of({small, {64}, small, {64}, {64}}), 3};
  const auto half = dj::DType::bfloat16;
  return {
      {"a copy past the caches", {[](Value, Value v) { return v * 1; }, of({x})}},
      {"dropout", dropout},
      {"dropout backward", {drop_backward, of({x, x})}},
      {"bfloat16 dropout", {batched(drop), of({x}, half)}, a_copy, 1.3},
      {"bfloat16 dropout backward", {drop_backward, of({x, x}, half)}},
      {"feature dropout", {batched(features), of({{32, 8, 64, 768}})}},
      {"gelu block", {block(dj::Approximate::none), of({x, row, x}), 3}},
      {"gelu block, tanh", {block(dj::Approximate::tanh), of({x, row, x}), 3}},
      {"gelu block backward", {block_backward, of({x, row, x}), 3}},
      {"softmax", softmax_forward, a_copy, 1.25},
      {"softmax backward", {softmax_backward, of({x, row, x}), 3}},
      {"layer norm", norm_forward},
      {"layer norm backward", {norm_backward, of({x, row, x, row, row, x}), 5}},

      {"same randomness",
       {batched(drop, {dj::unbatched, 0}, dj::Randomness::same), of({x})},
       "dropout"},
      {"odd extents", {batched(drop), of({{31, 509, 767}})}, "dropout"},
      {"batch in the middle", {batched(drop, {dj::unbatched, 1}), of({{512, 32, 768}})}, "dropout"},
      {"65,536 members of 16", {batched(drop), of({{65536, 16}})}, "dropout"},
      {"ten times the size", {batched(drop), of({{320, 512, 768}})}, "dropout"},
      {"transposed", transposed, "dropout", 1.7},
      {"channels-last, 64", channels_last(64, 80), "dropout", 1.7},
      {"channels-last, 3", channels_last(3, 384), "dropout", 1.7},
      {"heads swapped", heads_swapped, "dropout", 1.7},
      {"transposed, kept", kept(transposed), "dropout", 1.3},
      {"channels-last, 64, kept", kept(channels_last(64, 80)), "dropout", 1.3},
      {"channels-last, 3, kept", kept(channels_last(3, 384)), "dropout", 1.3},
      {"heads swapped, kept", kept(heads_swapped), "dropout", 1.3},

      {"row-major dropout", {batched(drop), of({square})}, ""},
      {"row-major softmax", {only_softmax, of({square})}, ""},
      {"row-major layer norm", {only_norm, of({square})}, ""},
      {"column-major dropout", {batched(drop), column_major}, "row-major dropout", 2.5},
      {"column-major softmax", {only_softmax, column_major}, "row-major softmax", 2.5},
      {"column-major layer norm", {only_norm, column_major}, "row-major layer norm", 2.5},

      {"rows of 512", rows_of(512), ""},
      {"softmax, rows of 49", rows_of(49), "rows of 512", 1.25},
      {"softmax, rows of 77", rows_of(77), "rows of 512", 1.25},
      {"softmax, rows of 197", rows_of(197), "rows of 512", 1.25},
      {"softmax, rows of 577", rows_of(577), "rows of 512", 1.25},
      {"250 rows", {softmax, of({{1, 250, 1000}, {1000}})}, ""},
      {"softmax, one row", {softmax, of({{1, 1, 250'000}, {250'000}})}, "250 rows", 1.3},

      {"generic dropout", generic(dropout), "dropout"},
      {"generic softmax", generic(softmax_forward), "softmax"},
      {"generic layer norm", generic(norm_forward), "layer norm"},
      {"small dropout", small_dropout, ""},
      {"small softmax", small_softmax, ""},
      {"small layer norm", small_norm, ""},
      {"small generic dropout", generic(small_dropout), "small dropout", 1.3},
      {"small generic softmax", generic(small_softmax), "small softmax", 1.3},
      {"small generic layer norm", generic(small_norm), "small layer norm", 1.3},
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

/// A call that is ready to be timed.
struct Call {
  std::function<void()> run;
  std::int64_t elements = 0;  ///< The number of elements in its data.
  /// Half the bytes that it reads and writes: the size of an equivalent copy.
  std::size_t bytes = 0;

  /// Short work is repeated, so that it is timed with its data in the cache and its threads awake.
  double nanoseconds_an_element() const {
    const std::int64_t repeats = std::max<std::int64_t>((1 << 23) / elements, 1);
    if (repeats > 1) run();
    const double time = milliseconds([&] {
      for (std::int64_t count = 0; count < repeats; ++count) run();
    });
    return time * 1e6 / static_cast<double>(repeats * elements);
  }
};

dj::Runtime new_runtime(const std::string& level) {
  dj::RuntimeOptions options;
  options.cache.disk = false;
  options.cpu = level;
  return dj::Runtime(options);
}

bool have_same_bytes(const dj::Tensor& a, const dj::Tensor& b) {
  return std::memcmp(a.data(), b.data(), a.size() * dj::size_of(a.dtype())) == 0;
}

Call prepare(const dj::Runtime& runtime, const Work& work) {
  const dj::Compiled compiled = runtime.jit(work.function, {.specialize = work.specialize});
  const auto inputs = std::make_shared<const std::vector<dj::Tensor>>(work.inputs());
  const dj::Tensor& x = inputs->front();
  std::vector<dj::Argument> arguments = {dj::key(42)};
  arguments.insert(arguments.end(), inputs->begin(), inputs->end());
  const auto results_of = [&](const dj::Compiled& function) {
    if (!work.keeps_layout) return function.call(arguments);
    const dj::Tensor y = data(x.shape());
    dj::Tensors like_x = {
        {y.data(), y.dtype(), y.shape(), {.strides = x.strides(), .owner = y.owner()}}};
    function.call_into(like_x, arguments);
    return like_x;
  };
  const dj::Tensors outputs = results_of(compiled);
  // Check the results against a generic kernel if this one is specialised, and the other way round.
  // That kernel is compiled for this machine's own CPU level, and must give the same bits.
  const bool is_generic = work.specialize == dj::Specialize::never;
  const dj::Tensors expected = results_of(new_runtime("").jit(
      work.function, {.specialize = is_generic ? dj::Specialize::always : dj::Specialize::never}));
  if (!std::ranges::equal(outputs, expected, have_same_bytes)) {
    throw std::runtime_error("a specialised and a generic kernel disagree");
  }
  // `arguments` does not own the inputs, so the lambda keeps them alive.
  return {[=, kept = inputs] { compiled.call_into(outputs, arguments); }, x.size(),
          x.size() * dj::size_of(x.dtype()) * work.tensors / 2};
}

Call copy_like(const Call& call, int threads) {
  const dj::Tensor from = data({static_cast<std::int64_t>(call.bytes / 4)});
  const dj::Tensor to = data(from.shape());
  return {[=, bytes = call.bytes] { copy(to.data(), from.data(), bytes, threads); }, call.elements};
}

nlohmann::json measure(const dj::Runtime& runtime, const Case& chosen,
                       const std::vector<Case>& all) {
  const Call call = prepare(runtime, chosen.work);
  const auto other = std::ranges::find(all, chosen.beside, &Case::name);
  const Call yardstick =
      other == all.end() ? copy_like(call, runtime.threads()) : prepare(runtime, other->work);
  std::vector<double> times;
  std::vector<double> ratios;
  for (int round = 0; round < rounds; ++round) {
    const double beside = yardstick.nanoseconds_an_element();
    times.push_back(call.nanoseconds_an_element());
    ratios.push_back(times.back() / beside);
  }
  return {{"name", chosen.name},
          {"milliseconds", median(times) * static_cast<double>(call.elements) / 1e6},
          {"nanoseconds_an_element", median(times)},
          {"beside", chosen.beside},
          {"ratio", median(ratios)},
          {"target", chosen.target}};
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  const bool as_json = std::erase(words, "--json") > 0;
  words.resize(2);
  const dj::Runtime runtime = new_runtime(words[1]);
  const std::vector<Case> all = cases();
  nlohmann::json rows = nlohmann::json::array();
  for (const Case& chosen : all) {
    if (chosen.beside.empty() || chosen.name.find(words[0]) == std::string::npos) continue;
    const nlohmann::json& row = rows.emplace_back(measure(runtime, chosen, all));
    if (as_json) continue;
    std::printf("%-26s %8.3f ms %7.3f ns/element %6.2f x %s\n", chosen.name.c_str(),
                row["milliseconds"].get<double>(), row["nanoseconds_an_element"].get<double>(),
                row["ratio"].get<double>(), chosen.beside.c_str());
  }
  if (as_json) std::puts(rows.dump().c_str());
}
