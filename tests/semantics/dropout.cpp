// The dropout family, against the formulas and the tests' own mask stream.

#include <cmath>
#include <set>

#include "support/catch.hpp"
#include "support/numbers.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using dj::DType;
using dj::unbatched;
using dj::Value;
using test::Numbers;

Value dropout_of(Value key, Value x, Value p) { return dj::dropout(key, x, p); }

/// The mask of `shape` in which element `i` is element `position(i)` of the stream.
template <class Position>
std::string mask_by(const dj::Key& key, double p, const dj::Shape& shape, Position position) {
  std::string mask;
  for (std::int64_t i = 0; i < dj::element_count(shape); ++i) {
    mask += test::keeps(key, position(i), p) ? '1' : '0';
  }
  return mask;
}

std::uint64_t launches_of(const std::function<void()>& work) {
  const std::uint64_t before = test::runtime().stats().launches;
  work();
  return test::runtime().stats().launches - before;
}

}  // namespace

TEST_CASE("dropout multiplies by a scale that is rounded once", "[dropout][core]") {
  const DType dtype = GENERATE(DType::float64, DType::float32, DType::float16, DType::bfloat16);
  const dj::Tensor x = test::random({5, 67}, 1, dtype);
  const dj::Tensor y = test::run(dropout_of, {dj::key(7), x, 0.1});
  test::Bits expected;
  for (const double value : test::values(x)) {
    const double scale = test::keeps(dj::key(7), expected.size(), 0.1) ? 1 / (1 - 0.1) : 0;
    const float single = static_cast<float>(value) * static_cast<float>(scale);
    expected.push_back(test::encode(dtype, dtype == DType::float64 ? value * scale : single));
  }
  CHECK(y.dtype() == dtype);
  CHECK(test::bits(y) == expected);
}

TEST_CASE("a dropped NaN or infinity gives NaN", "[dropout]") {
  for (const double special : {std::nan(""), HUGE_VAL}) {
    const Numbers y =
        test::values(test::run(dropout_of, {dj::key(1), test::full({40}, special), 0.5}));
    for (std::size_t i = 0; i < y.size(); ++i) {
      CHECK(std::isnan(y[i]) == (std::isnan(special) || !test::keeps(dj::key(1), i, 0.5)));
    }
  }
}

TEST_CASE("p of 0 keeps all, and p of 1 gives 0 and no NaN", "[dropout]") {
  // Guards against the bugs in jwohlwend/boltz#553 and google/flax#2055, with p known at trace time
  // and at launch.
  const bool traced = GENERATE(false, true);
  const auto with_gradient = [&](double p) {
    return [=](Value key, Value x, Value argument) {
      const auto [y, pullback] =
          dj::vjp([&](Value v) { return dj::dropout(key, v, traced ? p : argument); }, x);
      return std::pair(y, pullback(1));
    };
  };
  for (const dj::Tensor& result :
       test::run(with_gradient(0), {dj::key(0), test::full({8192}, 1, DType::bfloat16), 0.0})) {
    CHECK((test::values(result) == Numbers(8192, 1)));
  }
  for (const dj::Tensor& result :
       test::run(with_gradient(1), {dj::key(0), test::tensor({2}, {1, 2}), 1.0})) {
    CHECK(test::values(result) == Numbers{0, 0});
  }
}

TEST_CASE("native_dropout gives its bool mask, for every train", "[dropout][core]") {
  const dj::Tensor x = test::random({3, 21}, 2);
  for (const std::optional<bool> train : {std::optional<bool>(), {true}, {false}}) {
    const dj::Tensors results =
        test::run([=](Value key, Value v) { return dj::native_dropout(key, v, 0.5, train); },
                  {dj::key(5), x});
    CHECK(results[1].dtype() == DType::boolean);
    CHECK(results[1].shape() == x.shape());
    if (train == false) {
      CHECK(test::pattern(results[1]) == std::string(63, '1'));
      CHECK(test::bits(results[0]) == test::bits(x));
    } else {
      CHECK(test::pattern(results[1]) == test::stream(dj::key(5), 0.5, 63));
      CHECK(test::bits(results[0]) == test::bits(test::run(dropout_of, {dj::key(5), x, 0.5})));
    }
  }
}

TEST_CASE("with train absent, the gradient is scaled as the output is", "[dropout]") {
  // pytorch/pytorch#197846
  const auto forward = [](Value key, Value x) { return dj::native_dropout(key, x, 0.5).first; };
  const auto loss = [=](Value key, Value x) { return dj::sum(forward(key, x)); };
  const dj::Tensor ones = test::full({6}, 1);
  CHECK(test::values(test::run(forward, {dj::key(42), ones})) == Numbers{0, 0, 0, 2, 0, 2});
  CHECK(test::values(test::run(dj::grad(loss, 1), {dj::key(42), ones})) ==
        Numbers{0, 0, 0, 2, 0, 2});
}

TEST_CASE("native_dropout is one launch, whatever is batched", "[dropout]") {
  const int batched = GENERATE(range(0, 8));
  const auto randomness = GENERATE(dj::Randomness::same, dj::Randomness::different);
  const auto axis = [&](int bit) { return (batched & bit) != 0 ? std::optional(0) : unbatched; };
  const dj::Key key = dj::key(11);
  const dj::KeyArray keys = dj::split(dj::key(12), 3);
  const dj::Tensor xs = test::random({3, 20}, 3);
  const dj::Tensor x = test::member(xs, 0);
  const Numbers p_values = {0.25, 0.5, 0.75};
  const dj::Tensor ps = test::tensor({3}, p_values);

  dj::Tensors results;
  CHECK(launches_of([&] {
          results = test::run(
              dj::vmap([](Value k, Value v, Value p) { return dj::native_dropout(k, v, p); },
                       {{axis(1), axis(2), axis(4)}, 0, randomness, 3}),
              {axis(1) ? dj::Argument(keys) : key, axis(2) ? xs : x,
               axis(4) ? dj::Argument(ps) : 0.5});
        }) == 1);
  CHECK(results[1].dtype() == DType::boolean);
  for (int i = 0; i < 3; ++i) {
    const dj::Key shared = randomness == dj::Randomness::same ? key : test::folded(key, i);
    const dj::Key own = axis(1) ? keys[i] : shared;
    const double p = axis(4) ? p_values[i] : 0.5;
    CHECK(test::pattern(test::member(results[1], i)) == test::stream(own, p, 20));
    CHECK(test::bits(test::member(results[0], i)) ==
          test::bits(test::run(dropout_of, {own, test::member(xs, axis(2) ? i : 0), p})));
  }
}

TEST_CASE("native_dropout_backward is one launch, whatever is batched", "[dropout][core]") {
  const auto backward = [](Value grad, Value mask) {
    return dj::native_dropout_backward(grad, mask, 2);
  };
  const dj::Tensor eye = test::tensor({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1});
  const dj::Tensor masks = test::tensor({3, 3}, {1, 0, 1, 0, 1, 1, 1, 1, 0}, DType::boolean);
  const dj::Tensor grad = test::tensor({3}, {1, 2, 3});
  const dj::Tensor mask = test::member(masks, 0);
  const auto check = [&](dj::BatchDims in_dims, dj::Arguments arguments, const Numbers& expected) {
    const dj::Function batched =
        dj::vmap(backward, {.in_dims = std::move(in_dims), .batch_size = 3});
    CHECK(launches_of([&] { CHECK(test::values(test::run(batched, arguments)) == expected); }) ==
          1);
  };
  check({0, unbatched}, {eye, mask}, {2, 0, 0, 0, 0, 0, 0, 0, 2});  // pytorch/pytorch#122432
  check({unbatched, 0}, {grad, masks}, {2, 0, 6, 0, 4, 6, 2, 4, 0});
  check({0, 0}, {eye, masks}, {2, 0, 0, 0, 2, 0, 0, 0, 0});
  check({unbatched, unbatched}, {grad, mask}, {2, 0, 6, 2, 0, 6, 2, 0, 6});
  // A numeric mask multiplies by its values, and broadcasts.
  CHECK(test::values(test::run(backward, {grad, test::tensor({2, 1}, {3, 0}, DType::uint8)})) ==
        Numbers{6, 12, 18, 0, 0, 0});
}

TEST_CASE("channel dropout draws once for each channel", "[dropout][core]") {
  using Variant = Value (*)(const Value&, const Value&, const Value&, bool);
  struct Case {
    Variant variant;
    dj::Shape shape;
    std::int64_t shared;
  };
  const std::vector<Case> cases = {
      {dj::dropout2d, {2, 3, 4}, 12},  // pytorch/pytorch#69801
      {dj::dropout2d, {4, 9, 3, 5}, 15},
      {dj::dropout1d, {19, 5}, 5},
      {dj::dropout1d, {3, 7, 5}, 5},
      {dj::dropout3d, {17, 2, 2, 3}, 12},
      {dj::dropout3d, {2, 9, 2, 2, 3}, 12},
      {dj::feature_dropout, {4, 9}, 1},
      {dj::feature_dropout, {4, 9, 2, 3, 2}, 12},
  };
  for (const Case& known : cases) {
    INFO(dj::to_string(known.shape));
    const dj::Tensor y =
        test::run([&](Value key, Value x) { return known.variant(key, x, 0.5, true); },
                  {dj::key(4), test::full(known.shape, 1)});
    CHECK(test::pattern(y) ==
          mask_by(dj::key(4), 0.5, known.shape, [&](std::int64_t i) { return i / known.shared; }));
    CHECK(std::ranges::max(test::values(y)) == 2);
  }
}

TEST_CASE("each member of an ensemble gets its own channel mask", "[dropout]") {
  const dj::Shape shape = {2, 16, 3, 3};
  const dj::Tensor channels_last = test::permuted(test::full({2, 3, 3, 16}, 1), {0, 3, 1, 2});
  const dj::Function ensemble =
      dj::vmap([](Value key, Value x) { return dj::feature_dropout(key, x, 0.5); },
               {{unbatched, unbatched}, 0, dj::Randomness::different, 4});
  const dj::Tensor y = test::run(ensemble, {dj::key(9), channels_last});
  for (int i = 0; i < 4; ++i) {
    CHECK(test::pattern(test::member(y, i)) ==
          mask_by(test::folded(dj::key(9), i), 0.5, shape, [](std::int64_t e) { return e / 9; }));
  }
  // The second kernel, which loops over the pixels, does not run Philox.
  for (const dj::Target& target : {dj::Target::cpu(), dj::Target::cuda()}) {
    const auto texts = test::runtime().jit(ensemble).source({dj::key(9), channels_last}, target);
    REQUIRE(texts.size() == 2);
    CHECK_THAT(texts[0], ContainsSubstring("philox"));
    CHECK_THAT(texts[1], !ContainsSubstring("philox"));
  }
}

TEST_CASE("a mask_shape is indexed by its own shape", "[dropout]") {
  const dj::Shape shape = {6, 5, 7};
  const auto with = [&](const dj::Shape& mask) {
    return test::pattern(test::run(
        [&](Value key, Value x) { return dj::dropout(key, x, 0.5, {.mask_shape = mask}); },
        {dj::key(8), test::full(shape, 1)}));
  };
  const auto expected = [&](auto position) { return mask_by(dj::key(8), 0.5, shape, position); };
  CHECK(with({6, 1, 1}) == expected([](std::int64_t i) { return i / 35; }));
  CHECK(with({6, 1, 7}) == expected([](std::int64_t i) { return i / 35 * 7 + i % 7; }));
  CHECK(with({7}) == expected([](std::int64_t i) { return i % 7; }));
}

TEST_CASE("alpha dropout follows PyTorch's formula", "[dropout]") {
  const bool by_feature = GENERATE(false, true);
  const auto variant = by_feature ? dj::feature_alpha_dropout : dj::alpha_dropout;
  const auto apply = [&](Value key, Value x, Value p) { return variant(key, x, p, true); };
  const dj::Tensor x = test::random({4, 6, 5}, 6, DType::float64);
  const Numbers input = test::values(x);
  const double p = 0.3;
  const double alpha = 1.0507009873554805 * 1.6732632423543772;  // SELU's scale and alpha.
  const double a = 1 / std::sqrt((alpha * alpha * p + 1) * (1 - p));
  const Numbers y = test::values(test::run(apply, {dj::key(2), x, p}));
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double noise = test::keeps(dj::key(2), by_feature ? i / 5 : i, p) ? 1 : 0;
    CHECK(std::abs(y[i] - (input[i] * noise * a + (noise - 1) * alpha * a + alpha * a * p)) <
          1e-14);
  }
  CHECK(test::values(test::run(apply, {dj::key(2), x, 0.0})) == input);
  CHECK(test::values(test::run(apply, {dj::key(2), x, 1.0})) == Numbers(120, 0));
  CHECK(test::values(test::run([&](Value k, Value v) { return variant(k, v, p, false); },
                               {dj::key(2), x})) == input);
}

TEST_CASE("pure_dropout hands on its generator", "[dropout][core]") {
  const dj::Tensor x = test::full({50}, 1);
  const dj::Tensors step =
      test::run([](Value generator, Value v) { return dj::pure_dropout(generator, v, 0.5); },
                {dj::key(6), x});
  const dj::Key next = test::folded(dj::key(6), 1);
  CHECK(test::pattern(step[0]) == test::stream(test::folded(dj::key(6), 0), 0.5, 50));
  CHECK(test::bits(step[1]) == test::Bits{next.seed(), next.offset()});

  const dj::Tensors none =
      test::run([](Value v) { return dj::pure_dropout(std::nullopt, v, 0.5); }, {x});
  REQUIRE(none.size() == 1);
  CHECK(test::bits(none[0]) == test::bits(x));
}

TEST_CASE("shards get the pieces of one mask", "[dropout][core]") {
  const dj::Shape global = {10, 37};
  const std::optional<dj::Shape> mask = GENERATE(std::optional<dj::Shape>(), dj::Shape{1, 37});
  const dj::Tensor x = test::random(global, 4);
  const dj::Tensor whole =
      test::run([&](Value key, Value v) { return dj::dropout(key, v, 0.5, {.mask_shape = mask}); },
                {dj::key(3), x});
  for (const dj::Dims& offset : {dj::Dims{0, 0}, {0, 19}, {5, 3}}) {
    const auto shard = [&](const dj::Tensor& tensor) {
      return test::view(tensor, offset[0] * 37 + offset[1], {5, 18}, {37, 1});
    };
    const auto window = [&](Value key, Value v) {
      return dj::dropout(key, v, 0.5,
                         {.mask_shape = mask, .global_shape = global, .offset = offset});
    };
    CHECK(test::bits(test::run(window, {dj::key(3), shard(x)})) == test::bits(shard(whole)));
  }
}

TEST_CASE("a window at index 2^32 has the stream's bits there", "[dropout]") {
  // pytorch/pytorch#98186
  const auto window = [](Value key, Value x) {
    return dj::dropout(key, x, 0.5, {.global_shape = {{70000, 65536}}, .offset = {{65536, 0}}});
  };
  const std::string mask = test::pattern(test::run(window, {dj::key(1), test::full({1, 128}, 1)}));
  CHECK(mask == test::stream(dj::key(1), 0.5, 128, std::uint64_t{1} << 32));
  CHECK(mask != test::stream(dj::key(1), 0.5, 128));
}

TEST_CASE("data-parallel ranks differ and tensor-parallel replicas agree", "[dropout]") {
  // tenstorrent/tt-metal#55947
  const dj::BatchDims shared = {unbatched, unbatched, unbatched};
  const dj::Function replicas = dj::vmap(dropout_of, {shared, 0, dj::Randomness::same, 2});
  const dj::Tensor y = test::run(dj::vmap(replicas, {shared, 0, dj::Randomness::different, 2}),
                                 {dj::key(0), test::full({64}, 1), 0.5});
  const std::string first = test::stream(test::folded(dj::key(0), 0), 0.5, 64);
  const std::string second = test::stream(test::folded(dj::key(0), 1), 0.5, 64);
  CHECK(first != second);
  CHECK(test::pattern(y) == first + first + second + second);
}

TEST_CASE("a mask does not depend on the layout", "[dropout][core]") {
  // pytorch/pytorch#174078
  const dj::Tensor transposed = test::permuted(test::random({45, 33}, 5), {1, 0});
  const dj::Tensor contiguous = test::tensor({33, 45}, test::values(transposed));
  CHECK(test::bits(test::run(dropout_of, {dj::key(1), transposed, 0.4})) ==
        test::bits(test::run(dropout_of, {dj::key(1), contiguous, 0.4})));
}

TEST_CASE("a bad p in a tensor gives NaN for its member alone", "[dropout]") {
  const dj::Tensor y = test::run(
      dj::vmap(dropout_of, {{unbatched, unbatched, 0}, 0, dj::Randomness::same}),
      {dj::key(1), test::full({9}, 1), test::tensor({4}, {-0.1, 0.5, 1.5, std::nan("")})});
  for (int i = 0; i < 4; ++i) {
    const auto is_nan = [](double value) { return std::isnan(value); };
    CHECK(std::ranges::count_if(test::values(test::member(y, i)), is_nan) == (i == 1 ? 0 : 9));
  }
}

TEST_CASE("programs that differ in train, dtype or batching keep their own kernels", "[dropout]") {
  // These programs share a name, a shape and a runtime, so the caches must tell them apart by their
  // contents.
  std::set<test::Bits> results;
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    for (const auto& [train, randomness] : {std::pair(true, dj::Randomness::same),
                                            {true, dj::Randomness::different},
                                            {false, dj::Randomness::same}}) {
      const auto apply = [on = train](Value key, Value x) { return dj::dropout(key, x, 0.5, on); };
      results.insert(test::bits(test::run(dj::vmap(apply, {{unbatched, 0}, 0, randomness}),
                                          {dj::key(1), test::full({2, 32}, 3, dtype)})));
    }
  }
  CHECK(results.size() == 6);
}

TEST_CASE("empty options train, and dropout_scale is dropout's own", "[dropout]") {
  const auto both = [](Value key, Value x, Value p) {
    const Value mask = dj::native_dropout(key, x, p).second;
    return std::pair(dj::dropout(key, x, p, {}),
                     dj::native_dropout_backward(x, mask, dj::dropout_scale(p)));
  };
  const dj::Tensor x = test::random({50}, 1);
  for (const double p : {0.0, 0.1, 0.37, 0.99, 1.0}) {
    const dj::Tensors results = test::run(both, {dj::key(1), x, test::full({}, p)});
    CHECK(test::pattern(results[0]) == test::stream(dj::key(1), static_cast<float>(p), 50));
    CHECK(test::bits(results[1]) == test::bits(results[0]));
  }
}

TEST_CASE("a mask of rank 0 is a tensor, whatever p is", "[dropout]") {
  for (const double p : {0.0, 0.5, 1.0}) {
    const auto doubled = [=](Value key, Value x) {
      return dj::native_dropout(key, x, p).second * 2.0;
    };
    CHECK(test::runtime().jit(doubled).result_types({dj::key(1), test::full({}, 1)})[0].dtype ==
          DType::float32);
  }
}
