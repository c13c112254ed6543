// How costs grow with the length of a program or the number of its shapes. The tests compare counts
// at one size and at ten times that size.

#include <algorithm>
#include <random>

#include "support/catch.hpp"
#include "support/heap.hpp"
#include "support/tensors.hpp"

namespace {

using dj::Value;

using Layers = Value (*)(const Value& key, Value x, int count);

Value tanh_chain(const Value& /*key*/, Value x, int count) {
  for (int step = 0; step < count; ++step) x = dj::tanh(x);
  return x;
}

Value tanh_chain_gradient(const Value& key, Value x, int count) {
  return dj::grad([&](Value v) { return dj::sum(tanh_chain(key, v, count)); })(x);
}

Value dropout_chain(const Value& key, Value x, int count) {
  for (int step = 0; step < count; ++step) x = dj::dropout(dj::fold_in(key, step), x, 0.001);
  return x;
}

/// All the channel masks can be computed at once, so the planner would put them in one kernel.
Value channel_dropouts(const Value& key, Value x, int count) {
  for (int step = 0; step < count; ++step) x = dj::dropout1d(dj::fold_in(key, step), x, 0.001);
  return x;
}

/// Each step reads the previous step's result at two different indices.
Value folding(const Value& /*key*/, Value x, int count) {
  for (int step = 0; step < count; ++step) {
    x = dj::tanh(x + dj::broadcast_to(x[step % x.shape()[0]], x.shape()));
  }
  return x;
}

/// Many kernels of different shapes need one long computation.
Value shared_work(const Value& key, Value x, int count) {
  const Value shared = tanh_chain(key, x, count);
  Value total = 0;
  for (int copies = 2; copies < count; ++copies) {
    total = total + dj::sum(dj::broadcast_to(shared, {copies, 4, 16}));
  }
  return total;
}

Value blocks_gradient(const Value& key, Value x, int count) {
  return dj::grad([&](Value v) {
    for (int block = 0; block < count; ++block) {
      v = dj::layer_norm(dj::dropout(dj::fold_in(key, block), dj::gelu(v), 0.1));
    }
    return dj::sum(dj::tanh(v));
  })(x);
}

dj::Function with_count(Layers layers, int count) {
  return [=](Value key, Value x) { return layers(key, x, count); };
}

struct TextSize {
  std::size_t kernels = 0;
  std::size_t total = 0;
  std::size_t largest = 0;
};

TextSize text_size(const dj::Compiled& compiled, dj::Arguments arguments) {
  TextSize size;
  for (const std::string& text : compiled.source(arguments, dj::Target::cpu())) {
    size = {size.kernels + 1, size.total + text.size(), std::max(size.largest, text.size())};
  }
  return size;
}

}  // namespace

TEST_CASE("text and kernels grow no faster than the program, and no kernel grows", "[plans]") {
  const auto [name, layers, count] = GENERATE(table<std::string, Layers, int>({
      {"tanh", tanh_chain, 300},
      {"its gradient", tanh_chain_gradient, 250},
      {"dropout", dropout_chain, 45},
      {"channel dropout", channel_dropouts, 65},
      {"folding", folding, 60},
      {"shared work", shared_work, 20},
  }));
  const dj::Specialize specialize = GENERATE(dj::Specialize::always, dj::Specialize::never);
  INFO(name << (specialize == dj::Specialize::never ? ", generic" : ""));
  const auto measure = [&, of = layers](int size) {
    return text_size(test::runtime().jit(with_count(of, size), {.specialize = specialize}),
                     {dj::key(1), test::random({4, 16}, 1)});
  };
  const TextSize small = measure(count);
  const TextSize large = measure(10 * count);
  CHECK(large.total < 15 * small.total);
  CHECK(large.kernels <= 15 * small.kernels);
  CHECK(large.largest < std::size_t{2} << 20);
}

TEST_CASE("a program that is cut into kernels keeps its bits") {
  const auto [name, layers, count] = GENERATE(table<std::string, Layers, int>({
      {"gradient", tanh_chain_gradient, 260},
      {"dropout", dropout_chain, 249},
      {"channel dropout", channel_dropouts, 140},
      {"folding", folding, 70},
  }));
  INFO(name);
  const dj::Function function = with_count(layers, count);
  const dj::Tensor x = test::random({4, 16}, 1, dj::DType::bfloat16);
  const dj::Tensor expected =
      test::run(function, {dj::key(1), x}, {.specialize = dj::Specialize::never, .fuse = false});
  REQUIRE(test::pattern(expected).find('1') != std::string::npos);

  const dj::Compiled compiled = test::runtime().jit(function);
  CHECK(compiled.source({dj::key(1), x}).size() > 1);
  compiled.into(x, dj::key(1), x);
  CHECK(test::bits(x) == test::bits(expected));
}

TEST_CASE("a value that is read at twice as many indices with each step is stored") {
  const dj::Function halving = [](Value x) {
    while (x.rank() > 0) x = dj::tanh(x[0] + x[1]);
    return x;
  };
  const dj::Tensor x = test::random(std::vector<std::int64_t>(12, 2), 1);
  CHECK(text_size(test::runtime().jit(halving), {x}).total < 400'000);
  CHECK(test::bits(test::run(halving, {x})) ==
        test::bits(test::run(halving, {x}, {.fuse = false})));
}

TEST_CASE("ten times the lengths compile, print and keep no more", "[plans]") {
  int printed = 0;  // The runtime calls its interrupt check once for each kernel that it prints.
  const dj::Runtime runtime({.cache = {.disk = false}}, [&] { ++printed; });
  const dj::Compiled gradient = runtime.jit(with_count(blocks_gradient, 12));
  const dj::Tensor data = test::random({1024, 64}, 1);
  const auto call = [&](std::int64_t length) -> dj::Tensor {
    return gradient(dj::key(1), test::view(data, 0, {length, 64}, {64, 1}));
  };
  std::vector<std::int64_t> lengths;
  for (std::int64_t length = 2; length < 662; ++length) lengths.push_back(length);
  std::shuffle(lengths.begin(), lengths.end(), std::mt19937(1));

  for (std::size_t index = 0; index < 10; ++index) call(lengths[index]);
  const test::Bits early = test::bits(call(lengths[9]));
  const std::size_t start = test::heap_in_use();
  for (std::size_t index = 10; index < 60; ++index) call(lengths[index]);
  const auto counts = std::pair(runtime.stats().compiles, printed);
  for (std::size_t index = 60; index < lengths.size(); ++index) call(lengths[index]);
  CHECK(std::pair(runtime.stats().compiles, printed) == counts);
  CHECK(test::heap_in_use() < start + (std::size_t{32} << 20));

  // The first and the latest plans are still cached. An evicted plan is made again, and gives the
  // same bits.
  const std::uint64_t traces = runtime.stats().traces;
  call(lengths.front());
  call(lengths.back());
  CHECK(runtime.stats().traces == traces);
  CHECK((test::bits(call(lengths[9])) == early));
  CHECK(runtime.stats().traces == traces + 1);
}

TEST_CASE("changing outputs, and functions that are made for one call, settle on one kernel") {
  const dj::Runtime runtime({.cache = {.disk = false}});
  const dj::Compiled negate = runtime.jit([](Value x) { return -x; });
  const dj::Tensor x = test::full({3, 8}, 1);
  for (int step = 2; step < 50; ++step) {
    const dj::Tensor y = test::view(test::full({200}, 0), 0, {3, 8}, {8 + step, 1});
    negate.into(y, x);
    CHECK(test::values(y) == test::Numbers(24, -1));
    CHECK(test::values(runtime.jit([&](Value v) { return v * step; })(x)) ==
          test::Numbers(24, step));
  }
  // Each of the two functions has four specialised kernels and a generic one.
  CHECK(runtime.stats().compiles == 10);
}

TEST_CASE("a shape proves hot also if each call makes its function anew") {
  const dj::Runtime runtime({.cache = {.disk = false}});
  const auto call = [&](std::int64_t size) {
    runtime.jit([](Value x) { return -x; })(test::full({size}, 1));
  };
  for (std::int64_t size = 2; size < 9; ++size) call(size);
  for (int repeat = 0; repeat < 900; ++repeat) call(8);
  CHECK(runtime.stats().compiles == 5);
  for (int repeat = 0; repeat < 200; ++repeat) call(8);
  CHECK(runtime.stats().compiles == 6);
}

TEST_CASE("a plan whose kernel was evicted is made again from its first trace") {
  const dj::Runtime runtime({.cache = {.disk = false, .max_kernels = 1}});
  double scale = 2;
  const dj::Tensor weight = test::full({4}, 5);
  const dj::Compiled compiled = runtime.jit([&](Value x) { return x * scale * Value(weight); });
  compiled(test::full({4}, 1));
  scale = 3;
  compiled(test::full({2, 4}, 1));
  CHECK(test::values(compiled(test::full({4}, 1))) == test::Numbers(4, 10));
  CHECK(std::pair(runtime.stats().traces, runtime.stats().compiles) == std::pair(2UL, 3UL));
}

TEST_CASE("an interrupted call writes nothing, and keeps the kernels that it finished") {
  int checks = 0;
  const dj::Runtime runtime({.cache = {.disk = false}}, [&] {
    if (++checks == 3) throw std::runtime_error("interrupted");
  });
  const dj::Compiled compiled =
      runtime.jit([](Value x) { return -dj::sqrt(dj::abs(x * x)); }, {.fuse = false});
  const dj::Tensor x = test::full({4}, 3);
  CHECK_THROWS_WITH(compiled.into(x, x), "interrupted");
  CHECK(runtime.stats().compiles == 2);
  CHECK(test::values(x) == test::Numbers(4, 3));
  compiled.into(x, x);
  CHECK(runtime.stats().compiles == 4);
  CHECK(test::values(x) == test::Numbers(4, -3));
}

TEST_CASE("OpenMP is asked for at most four threads a core") {
  const int cores = dj::Runtime().threads();
  const dj::Runtime runtime({.threads = 2000});
  CHECK(runtime.threads() == 4 * cores);
  const auto in_turn = [](int count, const auto& task) {
    for (int index = 0; index < count; ++index) task(index);
  };
  CHECK(dj::Runtime({.threads = 2000, .parallel_for = in_turn}).threads() == 2000);
}
