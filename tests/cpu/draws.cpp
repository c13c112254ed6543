// Each way in which a CPU kernel draws a mask, against the stream.

#include "cpu/levels.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using dj::Specialize;
using dj::Value;
using test::runtimes_to_try;

/// A tensor of ones whose axis `order[i]` is the `i`th in memory.
dj::Tensor laid_out(const dj::Shape& shape, const dj::Dims& order, dj::DType dtype) {
  dj::Shape stored = shape;
  dj::Dims back = order;
  for (std::size_t axis = 0; axis < order.size(); ++axis) {
    stored[axis] = shape[static_cast<std::size_t>(order[axis])];
    back[static_cast<std::size_t>(order[axis])] = static_cast<std::int64_t>(axis);
  }
  return test::permuted(test::full(stored, 1, dtype), back);
}

}  // namespace

TEST_CASE("A result that keeps its input's layout gets the stream's mask") {
  const dj::Shape shape =
      GENERATE(dj::Shape{2, 64, 80}, dj::Shape{3, 40, 49}, dj::Shape{1, 1100, 37},
               dj::Shape{2, 3, 531}, dj::Shape{2, 4, 64});
  const Specialize specialize = GENERATE(Specialize::always, Specialize::never);
  const dj::DType dtype = shape[1] == 40 ? dj::DType::bfloat16 : dj::DType::float32;
  CAPTURE(to_string(shape), specialize);
  // A window of a longer batch starts inside a Philox block.
  const std::int64_t member = shape[1] * shape[2];
  const auto drop = [&](Value key, Value x) {
    return dj::dropout(
        key, x, 0.3,
        {.global_shape = dj::Shape{9, shape[1], shape[2]}, .offset = dj::Dims{5, 0, 0}});
  };
  const dj::Tensor x = laid_out(shape, {0, 2, 1}, dtype);
  for (const dj::Runtime& runtime : runtimes_to_try()) {
    const dj::Compiled compiled = runtime.jit(drop, {.specialize = specialize});
    const dj::Tensor y = laid_out(shape, {0, 2, 1}, dtype);
    compiled.into(y, dj::key(3), x);
    CHECK(test::pattern(y) == test::stream(dj::key(3), 0.3, x.size(), 5 * member));
    if (shape[1] < 16) continue;
    CHECK_THAT(compiled.dump(dj::Representation::kernel_ir, {dj::key(3), x}, y),
               ContainsSubstring("keep_down"));
  }
}

TEST_CASE("Rows that go on in the stream, or skip ahead, get its mask at any length") {
  for (const dj::Runtime& runtime : runtimes_to_try()) {
    for (const std::int64_t columns : {2, 49, 64, 255, 256, 257, 511, 512, 577}) {
      for (const std::int64_t gap : {0, 1, 8, 300}) {
        CAPTURE(columns, gap);
        const auto drop = [&](Value key, Value x, Value p) {
          return dj::dropout(key, dj::softmax(x), p,
                             {.global_shape = dj::Shape{40, columns + gap}});
        };
        const dj::Compiled compiled = runtime.jit(drop, {.specialize = Specialize::never});
        const dj::Tensor x = test::full({40, columns}, 1);
        const dj::Key key(7, ~std::uint64_t{0} - 50);  // Its counters wrap around.
        for (const double p : {0.0, 0.6, 1.0}) {
          std::string expected;
          for (std::int64_t row = 0; row < 40; ++row) {
            expected += test::stream(key, p, columns, row * (columns + gap));
          }
          CHECK(test::pattern(compiled(key, x, p)) == expected);
        }
      }
    }
  }
}

TEST_CASE("Short rows get the stream's mask, whether they share a stretch or are drawn together") {
  const auto drop = [](Value key, Value x) { return dj::dropout(key, dj::softmax(x), 0.4); };
  for (const dj::Runtime& runtime : runtimes_to_try()) {
    for (const std::int64_t columns : {127, 128, 129, 197}) {
      CAPTURE(columns);
      const dj::Compiled compiled = runtime.jit(drop, {.specialize = Specialize::always});
      for (const std::int64_t rows : {5, 12, 70}) {
        CHECK(test::pattern(compiled(dj::key(2), test::full({rows, columns}, 1))) ==
              test::stream(dj::key(2), 0.4, rows * columns));
      }
    }
  }
}

TEST_CASE("One generic kernel draws for many small members at once, at any size") {
  const bool reduces = GENERATE(false, true);
  const dj::Function batch = dj::vmap(
      [&](Value key, Value x) { return dj::dropout(key, reduces ? dj::softmax(x) : x, 0.4); },
      {.in_dims = {dj::unbatched, 0}, .randomness = dj::Randomness::different});
  for (const dj::Runtime& runtime : runtimes_to_try()) {
    const dj::Compiled compiled = runtime.jit(batch, {.specialize = Specialize::never});
    for (const auto& [members, size] :
         {std::pair{2, 3}, {17, 8}, {100, 63}, {33, 65}, {300, 129}, {5, 255}}) {
      CAPTURE(reduces, members, size);
      const dj::Tensor x = test::full({members, size}, 1);
      std::string expected;
      for (int member = 0; member < members; ++member) {
        expected += test::stream(test::folded(dj::key(5), member), 0.4, size);
      }
      CHECK(test::pattern(compiled(dj::key(5), x)) == expected);
      const dj::Target target = dj::Target::cpu("x86-64-v3");
      CHECK_THAT(compiled.source({dj::key(5), x}, target).at(0), ContainsSubstring("@draw_group"));
    }
  }
}

TEST_CASE("A row does not take over the draws of one with another p") {
  const test::Numbers chances = {0.2, 0.8, 1, 0, 0.5};
  const auto drop = [](Value key, Value x, Value p) { return dj::dropout(key, dj::softmax(x), p); };
  std::string expected;
  for (std::size_t row = 0; row < chances.size(); ++row) {
    expected += test::stream(dj::key(1), chances[row], 300, 300 * row);
  }
  for (const dj::Runtime& runtime : runtimes_to_try()) {
    const dj::Tensor p = test::tensor({5, 1}, chances, dj::DType::float64);
    CHECK(test::pattern(runtime.jit(drop)(dj::key(1), test::full({5, 300}, 1), p)) == expected);
  }
}

TEST_CASE("One long row is shared among the threads, and has the bits that one thread gives") {
  const auto drop = [](Value key, Value x) { return dj::dropout(key, dj::softmax(x), 0.3); };
  const dj::Tensor x = test::random({1, 70'001}, 1);
  const dj::Compiled alone = dj::Runtime({.threads = 1}).jit(drop);
  const dj::Compiled shared = dj::Runtime({.threads = 2}).jit(drop);
  CHECK(alone.source({dj::key(1), x}).size() == 1);
  CHECK_THAT(shared.explain({dj::key(1), x}), ContainsSubstring("too long for one thread"));
  CHECK(test::bits(shared(dj::key(1), x)) == test::bits(alone(dj::key(1), x)));
}
