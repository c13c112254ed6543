// When a call compiles, and when it does not.

#include <sys/mman.h>

#include <random>

#include "support/catch.hpp"
#include "support/programs.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using dj::unbatched;
using dj::Value;

dj::Runtime fresh_runtime() {
  dj::RuntimeOptions options;
  options.cache.disk = false;
  return dj::Runtime(options);
}

dj::Values block(Value key, Value x, Value bias) {
  const auto member = [](Value k, Value v, Value b) {
    return dj::dropout(k, dj::relu(v + b), 0.1);
  };
  return dj::vmap(member, {{unbatched, 0, unbatched}, 0, dj::Randomness::different})(key, x, bias);
}

dj::Values block_backward(Value key, Value x, Value bias) {
  return dj::vjp([&](Value v, Value b) { return block(key, v, b); }, x, bias).pullback(x);
}

/// Calls a function of the block's arguments on any shape.
class Caller {
 public:
  dj::Tensors operator()(const dj::Compiled& compiled, const dj::Shape& shape) const {
    return compiled(dj::key(1), test::view(data_, 0, shape, {shape[1] * shape[2], shape[2], 1}),
                    test::view(data_, 7, {shape[2]}, {1}));
  }

 private:
  dj::Tensor data_ = test::random({1 << 17}, 1);
};

}  // namespace

TEST_CASE("a new key, p, scale, step or window compiles nothing") {
  const dj::Runtime runtime = fresh_runtime();
  const dj::Tensor x = test::full({100}, 1);
  for (int step = 1; step < 5; ++step) {
    const double p = 0.2 * step;
    const dj::Key captured = dj::key(step);
    const auto program = [&](Value key, Value v, Value q) {
      const Value first = dj::dropout(dj::fold_in(captured, step), v, p,
                                      {.global_shape = {{1000}}, .offset = {{step}}});
      return std::pair(dj::native_dropout_backward(first, v, p), dj::dropout(key, v, q));
    };
    const dj::Tensors y = runtime.jit(program)(dj::key(10 * step), x, 1 - p);
    CHECK(test::pattern(y[0]) == test::stream(test::folded(captured, step), p, 100, step));
    CHECK(test::pattern(y[1]) == test::stream(dj::key(10 * step), 1 - p, 100));
  }
  CHECK(runtime.stats().compiles == 1);
}

TEST_CASE("a warm call neither traces nor compiles, at any alignment") {
  const dj::Runtime runtime = fresh_runtime();
  const dj::Compiled compiled = runtime.jit(block);
  const dj::Tensor memory = test::random({2000}, 1);
  for (int offset = 0; offset < 5; ++offset) {
    compiled(dj::key(offset), test::view(memory, offset, {4, 64}, {64, 1}),
             test::view(memory, 1000, {64}, {1}));
  }
  const dj::Stats stats = runtime.stats();
  CHECK(std::tuple(stats.traces, stats.compiles, stats.memory_hits, stats.launches) ==
        std::tuple(1U, 1U, 4U, 5U));
}

TEST_CASE("a thousand shapes cost at most 16 compiles, and keep their bits") {
  const dj::Function function = GENERATE(as<dj::Function>(), block, block_backward);
  const dj::Runtime runtime = fresh_runtime();
  const dj::Compiled compiled = runtime.jit(function);
  const dj::Compiled exact = test::runtime().jit(function, {.specialize = dj::Specialize::always});
  const Caller call;
  std::mt19937 engine(1);
  for (std::int64_t index = 0; index < 1000; ++index) {
    // No two shapes are alike, any extent may be 1, and some sums are longer than a block.
    const auto up_to = [&](std::int64_t most) {
      return 1 + static_cast<std::int64_t>(engine()) % most;
    };
    const dj::Shape shape = {up_to(4), 1 + index * 377 % 1201, up_to(24)};
    const dj::Tensors results = call(compiled, shape);
    if (index % 333 != 332) continue;
    const dj::Tensors expected = call(exact, shape);
    for (std::size_t i = 0; i < results.size(); ++i)
      CHECK((test::bits(results[i]) == test::bits(expected[i])));
  }
  CHECK(runtime.stats().compiles <= 16);
}

TEST_CASE("a shape that proves hot, or is prepared, gets its own kernel") {
  const dj::Runtime runtime = fresh_runtime();
  const dj::Compiled compiled = runtime.jit(block);
  const Caller call;
  for (std::int64_t rows = 2; rows < 12; ++rows) call(compiled, {2, rows, 8});
  CHECK(runtime.stats().compiles == 5);  // Four shapes, and the generic kernel.

  const test::Bits generic = test::bits(call(compiled, {2, 11, 8}));
  for (int repeat = 0; repeat < 900; ++repeat) call(compiled, {2, 11, 8});
  CHECK(runtime.stats().compiles == 5);
  for (int repeat = 0; repeat < 2000; ++repeat) call(compiled, {2, 11, 8});
  CHECK(runtime.stats().compiles == 6);
  CHECK(test::bits(call(compiled, {2, 11, 8})) == generic);

  compiled.prepare({dj::key(1), test::full({2, 10, 8}, 0), test::full({8}, 0)});
  CHECK(runtime.stats().compiles == 7);
  for (int repeat = 0; repeat < 2000; ++repeat) call(compiled, {2, 10, 8});
  CHECK(runtime.stats().compiles == 7);
}

TEST_CASE("a shape that proves hot is not traced again") {
  const dj::Runtime runtime = fresh_runtime();
  double scale = 2;
  const dj::Compiled compiled = runtime.jit([&](Value x) { return x * scale; });
  for (std::int64_t size = 2; size < 7; ++size) compiled(test::full({size}, 1));
  scale = 3;
  const dj::Tensor x = test::full({6}, 1);
  for (int repeat = 0; repeat < 1100; ++repeat) compiled(x);
  CHECK(runtime.stats().compiles == 6);
  CHECK(test::values(compiled(x)) == test::Numbers(6, 2));
}

TEST_CASE("a program with more numbers than one launch can pass still has a generic form") {
  const auto many_numbers = [](Value key, Value x) {
    for (int i = 0; i < 130; ++i) x = x * (1.5 + i) + (0.25 + i);
    for (int i = 0; i < 130; ++i) x = dj::dropout(dj::fold_in(key, i), x, 0.1);
    return x - dj::mean(x);
  };
  const dj::Compiled generic =
      test::runtime().jit(many_numbers, {.specialize = dj::Specialize::never});
  CHECK((generic.source({dj::key(1), test::full({64}, 1)}) ==
         generic.source({dj::key(1), test::full({99}, 1)})));
}

TEST_CASE("layer norm's backward needs little workspace, however few rows a member has") {
  const dj::Shape shape = GENERATE(dj::Shape{128, 16, 768}, dj::Shape{4, 512, 768});
  std::size_t workspace = 0;
  const dj::Runtime runtime({.threads = 2, .allocator = [&](std::size_t bytes, dj::Device, void*) {
                               // The workspace is allocated last, after the results.
                               workspace = bytes;
                               return test::allocate(bytes);
                             }});
  const dj::Tensor x = test::random(shape, 1);
  const dj::Tensor row = test::random({768}, 2);
  runtime.jit(programs::residual_backward(true))(dj::key(1), x, row, x, row, row, x);
  CHECK(workspace > 768 * sizeof(float));
  CHECK(workspace < x.size() * sizeof(float) / 4);
}

TEST_CASE("a thousand shapes of layer norm's backward cost at most 16 compiles", "[plans]") {
  const dj::Runtime runtime({.cache = {.disk = false}});
  const dj::Compiled backward = runtime.jit(programs::residual_backward(true));
  const dj::Tensor data = test::random({3, 40, 1500}, 1);
  for (std::int64_t call = 0; call < 1000; ++call) {
    const std::int64_t rows = 1 + call * 7 % 40;
    const std::int64_t width = 1 + call * 613 % 1500;
    const dj::Tensor x = test::view(data, 0, {1 + call % 3, rows, width}, {rows * width, width, 1});
    const dj::Tensor row = test::view(data, 0, {width}, {1});
    backward(dj::key(1), x, row, x, row, row, x);
  }
  CHECK(runtime.stats().compiles <= 16);
}

TEST_CASE("a deep program's text grows with its depth, and its workspace does not") {
  const auto layers = [](int depth) {
    return [=](Value x) {
      for (int i = 0; i < depth; ++i) x = x + dj::tanh(x - dj::mean(x, 1, true));
      return x;
    };
  };
  const dj::Tensor x = test::random({32, 64}, 1);
  const auto text_size = [&](int depth) {
    std::size_t size = 0;
    for (const std::string& text : test::runtime().jit(layers(depth)).source({x}))
      size += text.size();
    return size;
  };
  CHECK(text_size(64) < 5 * text_size(16));

  std::size_t largest = 0;
  dj::RuntimeOptions options;
  options.allocator = [&](std::size_t bytes, dj::Device, void*) {
    largest = std::max(largest, bytes);
    return test::allocate(bytes);
  };
  const dj::Runtime runtime(options);
  runtime.jit(layers(4), {.fuse = false})(x);
  const std::size_t shallow = largest;
  const dj::Tensor unfused = runtime.jit(layers(12), {.fuse = false})(x);
  CHECK(largest == shallow);
  CHECK(test::bits(runtime.jit(layers(12))(x)) == test::bits(unfused));
}

TEST_CASE("callers can mark axes as dynamic, or insist on specialising") {
  const auto compiles = [](const dj::JitOptions& options) {
    const dj::Runtime runtime = fresh_runtime();
    const dj::Compiled compiled = runtime.jit(block, options);
    const Caller call;
    for (std::int64_t rows = 2; rows < 8; ++rows) call(compiled, {2, rows, 8});
    for (int repeat = 0; repeat < 1100; ++repeat) call(compiled, {2, 7, 8});
    return runtime.stats().compiles;
  };
  CHECK(compiles({.dynamic_axes = {{.argument = 1, .axis = -2}}}) == 1);
  CHECK(compiles({.specialize = dj::Specialize::never}) == 1);
  CHECK(compiles({.specialize = dj::Specialize::always}) == 6);
  CHECK_THROWS_WITH(compiles({.dynamic_axes = {{.argument = 1, .axis = 3}}}),
                    "program: dynamic_axes of argument 1: axis 3 is out of range for rank 3");
  CHECK_THROWS_WITH(compiles({.dynamic_axes = {{.argument = 0}}}),
                    ContainsSubstring("names argument 0"));
}

TEST_CASE("the text says what it is, and holds the shape but not p") {
  const std::string text =
      test::runtime()
          .jit(block, {.name = "block\nname"})
          .source({dj::key(1), test::full({3, 5, 771}, 0), test::full({771}, 0)},
                  dj::Target::cpu("x86-64-v4"))[0];
  CHECK(text.starts_with("; program:  block?name\n; shapes:   key, [3, 5, 771], [771]\n"));
  CHECK_THAT(text, ContainsSubstring("randomness=different") &&
                       ContainsSubstring("load <16 x float>") && ContainsSubstring(", 3855\n"));
  CHECK_THAT(text, !ContainsSubstring("0x3FB999999999999A"));
}

TEST_CASE("a mask of more than 2^32 elements is the stream to its end") {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 4096;
  const dj::Tensor ones = test::view(test::full({1}, 1), 0, {size}, {0});
  const dj::Tensor bits = test::run(
      [](Value key, Value x) { return dj::pack_mask(dj::native_dropout(key, x, 0.5).second); },
      {dj::key(1), ones});
  for (const std::int64_t first :
       {std::int64_t{0}, (std::int64_t{1} << 31) - 64, size - 4160, size - 128}) {
    std::string mask;
    for (std::int64_t i = first; i < first + 128; ++i) {
      mask += (bits.data<std::uint8_t>()[i / 8] >> i % 8 & 1) != 0 ? '1' : '0';
    }
    CHECK(mask == test::stream(dj::key(1), 0.5, 128, first));
  }
}

TEST_CASE("offsets of more than 2^32 elements reach their place") {
  constexpr std::int64_t stride = (std::int64_t{1} << 32) + 8;
  constexpr std::size_t bytes = stride + 64;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  const std::shared_ptr<void> owner(memory, [](void* start) { munmap(start, bytes); });
  auto* data = static_cast<std::int8_t*>(memory);
  data[stride + 39] = 5;
  const dj::Tensor rows(data, {2, 40}, {.strides = {{stride, 1}}});
  test::runtime().jit([](Value x) { return x + 1; }).into(rows, rows);
  CHECK(std::tuple(data[39], data[47], data[stride], data[stride + 39]) == std::tuple(1, 0, 1, 6));
}
