// vmap and the derivatives on the main block, and how they treat keys.

#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using dj::Randomness;
using dj::unbatched;
using dj::Value;
using test::Numbers;

constexpr double p = 0.1;

Value block(Value key, Value x, Value bias, Value residual) {
  return dj::dropout(key, dj::gelu(x + bias), p) + residual;
}

dj::Function batched_block(Randomness randomness = Randomness::different) {
  return dj::vmap(block, {.in_dims = {unbatched, 0, unbatched, 0}, .randomness = randomness});
}

Value halve(Value key, Value x) { return dj::dropout(key, x, 0.5); }

double gelu_slope(double v) {
  const double density = std::exp(-v * v / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return (1 + std::erf(v / std::numbers::sqrt2)) / 2 + v * density;
}

double worst_difference(const Numbers& a, const Numbers& b) {
  REQUIRE(a.size() == b.size());
  double worst = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    worst = std::isnan(a[i] - b[i]) ? HUGE_VAL : std::max(worst, std::abs(a[i] - b[i]));
  }
  return worst;
}

TEST_CASE("vmap of the block equals the loop, and is one kernel", "[vmap][core]") {
  const Randomness randomness = GENERATE(Randomness::same, Randomness::different);
  const dj::Tensor x = test::random({4, 9, 77}, 1);
  const dj::Tensor bias = test::random({77}, 2);
  const dj::Tensor residual = test::random({4, 9, 77}, 3);
  const dj::Key key = dj::key(42);

  const std::uint64_t before = test::runtime().stats().launches;
  const dj::Tensor y = test::run(batched_block(randomness), {key, x, bias, residual});
  CHECK(test::runtime().stats().launches == before + 1);
  for (int i = 0; i < 4; ++i) {
    const dj::Key own = randomness == Randomness::same ? key : test::folded(key, i);
    CHECK(test::bits(test::member(y, i)) ==
          test::bits(test::run(block, {own, test::member(x, i), bias, test::member(residual, i)})));
  }
}

TEST_CASE("different equals mapping over split keys, in any chunks", "[vmap][core]") {
  const dj::Tensor x = test::random({6, 50}, 1);
  const dj::Tensor whole =
      test::run(dj::vmap(halve, {{unbatched, 0}, 0, Randomness::different}), {dj::key(1), x});
  const dj::KeyArray keys = dj::split(dj::key(1), 6);
  CHECK(test::bits(test::run(dj::vmap(halve), {keys, x})) == test::bits(whole));
  const auto last_two = [](const dj::Tensor& tensor) {
    return test::view(tensor, 4 * tensor.strides()[0], {2, tensor.shape()[1]}, tensor.strides());
  };
  CHECK(test::bits(test::run(dj::vmap(halve), {last_two(keys), last_two(x)})) ==
        test::bits(last_two(whole)));
}

TEST_CASE("different batches a result whose data is not batched", "[vmap]") {
  const auto samples = [](const dj::Shape& shape, std::int64_t count) -> dj::Tensor {
    return test::run(dj::vmap(halve, {{unbatched, unbatched}, 0, Randomness::different, count}),
                     {dj::key(0), test::full(shape, 1)});
  };
  CHECK(samples({1, 3}, 3).shape() == dj::Shape{3, 1, 3});  // pytorch/pytorch#92283
  const dj::Tensor y = samples({64}, 4);                    // pytorch/functorch#575
  std::set<std::string> masks;
  for (int i = 0; i < 4; ++i) masks.insert(test::pattern(test::member(y, i)));
  CHECK(masks.size() == 4);
}

TEST_CASE("a key is folded where it enters vmap, however it gets there", "[vmap]") {
  const dj::Key key = dj::key(5);
  const dj::Tensor x = test::full({3, 40}, 1);
  const dj::VmapOptions different{.randomness = Randomness::different};
  const auto check = [&](const dj::Function& function, const std::function<dj::Key(int)>& key_of) {
    const dj::Tensor y = test::run(function, {key, x});
    for (int i = 0; i < 3; ++i)
      CHECK(test::pattern(test::member(y, i)) == test::stream(key_of(i), 0.5, 40));
  };
  const auto inside = [&](const std::function<Value(Value)>& make_key) -> dj::Function {
    return [=](Value k, Value xs) {
      return dj::vmap([&](Value v) { return halve(make_key(k), v); }, different)(xs);
    };
  };
  const auto member_first = [&](int i) { return test::folded(test::folded(key, i), 2); };
  const auto member_last = [&](int i) { return test::folded(test::folded(key, 2), i); };

  check(inside([](Value k) { return dj::fold_in(k, 2); }), member_first);
  check(inside([&](Value) { return dj::fold_in(key, 2); }), member_first);
  check(inside([](Value) { return dj::fold_in(dj::key(5), 2); }), member_first);
  check(inside([&](Value) { return dj::split(key, 3)[2]; }), member_first);
  check(inside([](Value k) { return dj::split(k, 3)[-1]; }), member_first);

  const dj::KeyArray made_before = dj::split(key, 3);
  check(inside([&](Value) { return made_before[2]; }), member_last);
  check(inside([&](Value) { return Value(made_before)[2]; }), member_last);
  check(
      [&](Value k, Value xs) {
        const Value outside = dj::fold_in(k, 2);
        return dj::vmap([&](Value v) { return halve(outside, v); }, different)(xs);
      },
      member_last);
}

TEST_CASE("the error mode refuses draws, and only draws", "[vmap]") {
  const dj::Tensor x = test::random({2, 8}, 1);
  const auto call = [&](const dj::Function& function) {
    return test::run(dj::vmap(function, {.in_dims = {unbatched, 0}}), {dj::key(1), x});
  };
  const std::string names_the_modes =
      "vmap: dropout draws from a key that is not batched, and randomness is 'error': choose "
      "'same' for one mask or 'different' for one per member, or map over split keys";
  CHECK_THROWS_WITH(call(halve), names_the_modes);
  CHECK_THROWS_WITH(call([](Value, Value v) { return halve(dj::key(3), v); }), names_the_modes);
  CHECK_THROWS_WITH(call([](Value k, Value v) { return halve(k, v), v; }), names_the_modes);
  CHECK_THROWS_WITH(call(dj::vmap(halve, {{unbatched, 0}, 0, Randomness::different})),
                    names_the_modes);
  CHECK_THROWS_WITH(call(dj::grad([](Value k, Value v) { return dj::sum(halve(k, v)); }, 1)),
                    names_the_modes);

  CHECK(test::bits(call([](Value k, Value v) { return dj::dropout(k, v, 0.5, false); })) ==
        test::bits(x));
  CHECK(test::bits(call([](Value k, Value v) { return dj::dropout(k, v, 0); })) == test::bits(x));
  CHECK(test::values(call([](Value k, Value v) { return dj::dropout(k, v, 1); })) ==
        Numbers(16, 0));
}

TEST_CASE("the block's gradients match a float64 reference", "[derivatives][core]") {
  constexpr std::size_t members = 3;
  constexpr std::size_t width = 70;
  constexpr std::size_t member_size = 21 * width;
  const dj::Tensor x = test::random({members, 21, width}, 1);
  const dj::Tensor bias = test::random({width}, 2);
  const dj::Tensor dy = test::random({members, 21, width}, 3);
  const Numbers xs = test::values(x);
  const Numbers biases = test::values(bias);
  Numbers dx = test::values(dy);
  Numbers dbias(width);
  Numbers member_dbias(members * width);
  for (std::size_t i = 0; i < dx.size(); ++i) {
    const bool kept = test::keeps(test::folded(dj::key(42), i / member_size), i % member_size, p);
    dx[i] *= kept ? gelu_slope(xs[i] + biases[i % width]) / (1 - p) : 0;
    dbias[i % width] += dx[i];
    member_dbias[i / member_size * width + i % width] += dx[i];
  }

  const dj::Tensors summed = test::run(
      [](Value key, Value v, Value b, Value d) {
        const auto forward = [&](Value u, Value c, Value r) {
          return batched_block()(key, u, c, r);
        };
        return dj::vjp(forward, v, b, v).pullback(d);
      },
      {dj::key(42), x, bias, dy});
  CHECK(worst_difference(test::values(summed[0]), dx) < 1e-6);
  CHECK(worst_difference(test::values(summed[1]), dbias) < 1e-5);
  CHECK(test::bits(summed[2]) == test::bits(dy));

  const auto loss = [](Value key, Value v, Value b, Value d) {
    return dj::sum(block(key, v, b, v) * d);
  };
  const dj::Tensor per_sample = test::run(
      dj::vmap(dj::grad(loss, 2), {{unbatched, 0, unbatched, 0}, 0, Randomness::different}),
      {dj::key(42), x, bias, dy});
  CHECK(per_sample.shape() == dj::Shape{members, width});
  CHECK(worst_difference(test::values(per_sample), member_dbias) < 1e-5);
}

TEST_CASE("a batched pullback is not a new draw", "[derivatives][core]") {
  const Randomness randomness =
      GENERATE(Randomness::error, Randomness::same, Randomness::different);
  constexpr std::size_t size = 12;
  Numbers identity(size * size);
  Numbers expected(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    identity[i * size + i] = 1;
    expected[i * size + i] = test::keeps(dj::key(42), i, 0.5) ? 2 : 0;
  }
  const dj::Tensor eye = test::tensor({size, size}, identity);
  const dj::Tensor x = test::random({size}, 1);
  const auto jacobian = [&](Value key, Value v, Value rows) {
    const dj::Function pullback = dj::vjp([&](Value u) { return halve(key, u); }, v).pullback;
    return dj::vmap(pullback, {.randomness = randomness})(rows);
  };
  CHECK(test::values(test::run(jacobian, {dj::key(42), x, eye})) == expected);

  // Using the saved key in a later call is not a new draw either.
  const dj::Tensor saved = test::run([](Value key) { return dj::save_key(key); }, {dj::key(42)});
  CHECK(saved.dtype() == dj::DType::saved_key);
  const auto later = [](Value sealed, Value row) {
    return dj::with_saved_key(sealed, [&](Value key) { return halve(key, row); });
  };
  CHECK(test::values(test::run(dj::vmap(later, {{unbatched, 0}, 0, randomness}), {saved, eye})) ==
        expected);
  CHECK_THROWS_WITH(test::run(halve, {saved, x}),
                    "dropout: key is a saved key: open it with with_saved_key");
}

TEST_CASE("a key saved outside a vmap is folded by it again", "[derivatives]") {
  const dj::Function model = dj::vmap(halve, {{unbatched, 0}, 0, Randomness::different});
  const dj::Tensor ones = test::full({3, 40}, 1);
  const dj::Tensors forward =
      test::run([&](Value key, Value x) { return std::pair(model(key, x), dj::save_key(key)); },
                {dj::key(1), ones});
  const auto backward = [&](Value saved, Value dy) {
    return dj::with_saved_key(saved, [&](Value key) {
      return dj::vjp([&](Value x) { return model(key, x); }, dy).pullback(dy);
    });
  };
  CHECK(test::bits(test::run(backward, {forward[1], ones})) == test::bits(forward[0]));
}

TEST_CASE("a host key that an inner trace derived cannot leave it", "[vmap]") {
  const auto leaky = [](Value x) {
    dj::Key derived;
    dj::vmap([&](Value v) { return halve(derived = dj::fold_in(dj::key(1), 2), v); },
             {.randomness = Randomness::different})(x);
    return halve(derived, x);
  };
  CHECK_THROWS_WITH(test::run(leaky, {test::full({2, 2}, 1)}),
                    ContainsSubstring("outside the function"));
}

TEST_CASE("grad takes as many arguments as a function has", "[derivatives]") {
  const auto weighted = [](const dj::Values& all) {
    Value total = all[0];
    for (std::size_t i = 1; i < all.size(); ++i)
      total = total + all[i] * static_cast<double>(i + 1);
    return total;
  };
  std::vector<int> argnums(20);
  std::iota(argnums.begin(), argnums.end(), 0);
  // Each argument keeps its temporary tensor.
  std::vector<dj::Argument> arguments;
  while (arguments.size() < argnums.size()) arguments.emplace_back(test::full({}, 1));
  const dj::Tensors gradients = test::run(dj::grad(weighted, argnums), arguments);
  for (const int i : argnums) CHECK(test::values(gradients[i]) == Numbers{i + 1.0});
  CHECK(test::values(test::run(weighted, arguments)) == Numbers{210});
}

TEST_CASE("backward in a later call needs only the saved key, or a bit an element",
          "[derivatives][core]") {
  // With the saved key, this is also activation checkpointing: see allenai/OLMo-core#828.
  const std::int64_t width = GENERATE(64, 197);
  const dj::Tensor x = test::random({3, 5, width}, 1);
  const dj::Tensor dy = test::random({3, 5, width}, 2);
  const auto layer = [](Value key, Value v) { return dj::dropout(key, dj::tanh(v), p); };
  const auto backward = [&](Value key, Value v, Value d) {
    return dj::vjp([&](Value u) { return layer(key, u); }, v).pullback(d);
  };
  const dj::Tensor at_once = test::run(
      dj::vmap(backward, {{unbatched, 0, 0}, 0, Randomness::different}), {dj::key(1), x, dy});

  const auto forward = [](Value key, Value v) {
    const auto [y, mask] = dj::native_dropout(key, dj::tanh(v), p);
    return std::tuple(y, dj::save_key(key), dj::pack_mask(mask));
  };
  const dj::Tensors kept =
      test::run(dj::vmap(forward, {{unbatched, 0}, 0, Randomness::different}), {dj::key(1), x});
  CHECK(kept[1].shape() == dj::Shape{3, 2});
  CHECK(kept[2].shape() == dj::Shape{3, 5, (width + 7) / 8});

  const auto from_bits = [&](Value bits, Value v, Value d) {
    const Value through =
        dj::native_dropout_backward(d, dj::unpack_mask(bits, width), dj::dropout_scale(p));
    return dj::vjp([](Value u) { return dj::tanh(u); }, v).pullback(through);
  };
  const auto from_key = [&](Value saved, Value v, Value d) {
    return dj::with_saved_key(saved, [&](Value key) { return backward(key, v, d); });
  };
  CHECK(test::bits(test::run(dj::vmap(from_key), {kept[1], x, dy})) == test::bits(at_once));
  CHECK(test::bits(test::run(dj::vmap(from_bits), {kept[2], x, dy})) == test::bits(at_once));
}

TEST_CASE("a Hessian-vector product goes through dropout", "[derivatives]") {
  const dj::Tensor x = test::random({30}, 1, dj::DType::float64);
  const dj::Tensor v = test::random({30}, 2, dj::DType::float64);
  const auto product = [](Value key, Value at, Value along) {
    const auto loss = [&](Value u) { return dj::sum(halve(key, u * u * u)); };
    return dj::jvp(dj::grad(loss), {at}, {along}).tangents;
  };
  Numbers expected = test::values(v);
  const Numbers xs = test::values(x);
  for (std::size_t i = 0; i < xs.size(); ++i)
    expected[i] *= test::keeps(dj::key(1), i, 0.5) ? 12 * xs[i] : 0;
  CHECK(worst_difference(test::values(test::run(product, {dj::key(1), x, v})), expected) < 1e-13);
}

}  // namespace
