// A primitive with several results, joint rules and a kernel of its own, on the device under test.

#include <cmath>

#include "compiler/product.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using dj::DType;
using dj::Value;
using dj::Values;
using test::bits;
using test::plain_silu_of_product;
using test::run;
using test::silu_of_product;
using Product = Value (*)(const Value&, const Value&);

/// Quarters from -1 to 1. Sums of their products are exact, so the order of a sum changes no bit.
dj::Tensor quarters(const dj::Shape& shape, unsigned seed, DType dtype = DType::float32) {
  test::Numbers numbers = test::values(test::random(shape, seed));
  for (double& number : numbers) number = std::round(number * 2) / 4 + 0.0;
  return test::tensor(shape, numbers, dtype);
}

/// Checks that `use` gives the same bits with the joint primitive as with ordinary operations.
void check_same_bits(const std::function<dj::Function(Product)>& use, dj::Arguments arguments,
                     const dj::JitOptions& options = {}) {
  const dj::Tensors got = run(use(silu_of_product), arguments, options);
  const dj::Tensors wanted = run(use(plain_silu_of_product), arguments);
  REQUIRE(got.size() == wanted.size());
  for (std::size_t index = 0; index < got.size(); ++index) {
    CHECK(got[index].shape() == wanted[index].shape());
    CHECK(bits(got[index]) == bits(wanted[index]));
  }
}

/// Like `check_same_bits`, but within rounding, and for both the custom kernels and the expansion.
void check_close(const std::function<dj::Function(Product)>& use, dj::Arguments arguments) {
  const dj::Tensors wanted = run(use(plain_silu_of_product), arguments);
  for (const Product product : {silu_of_product, test::expanded_silu_of_product}) {
    const dj::Tensors got = run(use(product), arguments);
    REQUIRE(got.size() == wanted.size());
    for (std::size_t index = 0; index < got.size(); ++index) {
      const test::Numbers a = test::values(got[index]);
      const test::Numbers b = test::values(wanted[index]);
      REQUIRE(a.size() == b.size());
      CHECK(std::ranges::any_of(b, [](double number) { return std::abs(number) > 0.1; }));
      for (std::size_t at = 0; at < a.size(); ++at)
        CHECK(std::abs(a[at] - b[at]) < 2e-5 * (1 + std::abs(b[at])));
    }
  }
}

dj::Function alone(Product product) { return product; }

}  // namespace

TEST_CASE("A custom kernel gives the bits of the operations that it stands for") {
  const DType dtype = GENERATE(DType::float32, DType::bfloat16, DType::float16);
  const dj::Tensor a = quarters({2, 3, 5}, 1, dtype);
  const dj::Tensor b = quarters({2, 5, 7}, 2, dtype);
  check_same_bits(alone, {a, b});
  CHECK(bits(run(test::expanded_silu_of_product, {a, b})) == bits(run(silu_of_product, {a, b})));

  // A 16-bit value that passes from one kernel to the next is not rounded.
  const auto amid = [](Product product) -> dj::Function {
    return [=](const Value& x, const Value& w) { return product(x * 257, w) * 3 + 1; };
  };
  check_same_bits(amid, {a, b});
  check_same_bits(amid, {a, b}, {.fuse = false});
}

TEST_CASE("A custom kernel reads views where they are") {
  const dj::Tensor stack = quarters({3, 5, 4}, 1);
  const dj::Tensor backwards = test::view(quarters({5, 7}, 2), 34, {5, 7}, {-7, -1});
  const auto of_views = [](Product product) -> dj::Function {
    return [=](const Value& x, const Value& w) {
      const Value a = broadcast_to(permute(x[2], {1, 0}), {2, 4, 5});
      return permute(product(a, broadcast_to(w, {2, 5, 7})), {2, 0, 1});
    };
  };
  check_same_bits(of_views, {stack, backwards});
  CHECK(test::runtime().jit(of_views(silu_of_product)).source({stack, backwards}).size() == 1);
}

TEST_CASE("A custom kernel's operands may be anything, and its results may go anywhere") {
  const dj::Tensor x = quarters({2, 4, 4}, 1);
  const dj::Tensor captured = quarters({2, 4, 4}, 2);
  const auto tangled = [&](Product product) -> dj::Function {
    return [=](const Value& key, const Value& a, const Value& scalar) {
      const Value rows = dropout(key, a - max(a, -1, true), 0.5);
      const Value merged = reshape(reshape(permute(a, {0, 2, 1}), {2, 16}), {2, 4, 4});
      const Value y = product(rows, merged);
      const Value chosen = to(y > 0, DType::float32);
      const Value repeated = broadcast_to(to(scalar, DType::float32), {2, 4, 4});
      const Value columns = broadcast_to(sum(a, 1, true), {2, 4, 4});
      return Values{
          y, y, y[1], product(chosen, Value(captured)), product(repeated, columns), max(y, -1)};
    };
  };
  check_same_bits(tangled, {dj::key(3), x, 0.75});
}

TEST_CASE("A custom kernel may write over its argument") {
  const dj::Tensor a = quarters({1, 4, 4}, 1);
  const dj::Tensor b = quarters({1, 4, 4}, 2);
  const test::Bits wanted = bits(run(plain_silu_of_product, {a, b}));
  test::runtime().jit(silu_of_product).into(b, a, b);
  CHECK(bits(b) == wanted);
}

TEST_CASE("Operands and results of a custom kernel may be empty") {
  check_same_bits(alone, {quarters({2, 3, 0}, 1), quarters({2, 0, 4}, 2)});
  check_same_bits(alone, {quarters({2, 0, 3}, 1), quarters({2, 3, 4}, 2)});
}

TEST_CASE("vmap of a joint primitive equals a loop") {
  const dj::Tensor as = test::random({3, 2, 4, 5}, 1);
  const dj::Tensor bs = test::random({3, 2, 5, 6}, 2);
  const bool shares_b = GENERATE(false, true);
  const dj::Tensor b = shares_b ? test::member(bs, 0) : bs;
  const dj::Tensor ys =
      run(dj::vmap(silu_of_product, {.in_dims = {0, shares_b ? dj::unbatched : std::optional(0)}}),
          {as, b});
  for (std::int64_t index = 0; index < 3; ++index) {
    const dj::Tensor y =
        run(silu_of_product, {test::member(as, index), test::member(bs, shares_b ? 0 : index)});
    CHECK(bits(test::member(ys, index)) == bits(y));
  }
}

TEST_CASE("Joint derivatives equal those of the operations that they stand for") {
  const dj::Tensor a = test::random({2, 3, 4}, 1);
  const dj::Tensor b = test::random({2, 4, 3}, 2);
  const auto loss = [](Product product) -> dj::Function {
    return [=](const Value& x, const Value& w) { return sum(tanh(product(x, w))); };
  };
  SECTION("grad") {
    check_close([&](Product product) { return dj::grad(loss(product), {0, 1}); }, {a, b});
    check_close([&](Product product) { return dj::grad(loss(product), 1); }, {a, b});
  }
  SECTION("jvp") {
    check_close(
        [](Product product) -> dj::Function {
          return [=](const Value& x, const Value& w) {
            return dj::jvp(product, {x, w}, {x * x, -w}).tangents;
          };
        },
        {a, b});
  }
  SECTION("the second, which goes through the residual") {
    check_close(
        [&](Product product) {
          return dj::grad(
              [=](const Value& x, const Value& w) {
                const Value first = dj::grad(loss(product))(x, w);
                return sum(first * first);
              },
              {0, 1});
        },
        {a, b});
  }
  SECTION("for each member") {
    check_close(
        [&](Product product) {
          return dj::vmap(dj::grad(loss(product), 1), {.in_dims = {0, dj::unbatched}});
        },
        {test::random({3, 2, 3, 4}, 3), b});
  }
  SECTION("for many cotangents") {
    check_close(
        [](Product product) -> dj::Function {
          return [=](const Value& x, const Value& w, const Value& cotangents) {
            return dj::vmap(dj::vjp(product, x, w).pullback)(cotangents);
          };
        },
        {a, b, test::random({3, 2, 3, 3}, 3)});
  }
}

TEST_CASE("A residual is written only if a derivative reads it") {
  const dj::Tensor a = quarters({2, 3, 4}, 1);
  const dj::Tensor b = quarters({2, 4, 5}, 2);
  const auto plan_of = [&](const dj::Function& function) {
    return test::runtime().jit(function).dump(dj::Representation::plan, {a, b});
  };
  CHECK_THAT(plan_of(silu_of_product),
             ContainsSubstring("  store result 0 at 0 + [15, 5, 1]\n  store nothing\n"));
  CHECK_THAT(
      plan_of(dj::grad([](const Value& x, const Value& w) { return sum(silu_of_product(x, w)); })),
      ContainsSubstring("  store nothing\n  store temporary 0 at 0 + [15, 5, 1]\n"));
}

TEST_CASE("A custom kernel takes keys from wherever they are, and draws from them") {
  const dj::Key key(5, 9);
  const dj::KeyArray keys = split(key, 3);
  const auto check = [](const dj::Tensors& words, std::size_t at, const dj::Key& wanted) {
    CHECK(bits(words[0]).at(at) == wanted.seed() + 1);
    CHECK(bits(words[1]).at(at) == wanted.offset() + 1);
    for (std::int64_t element = 0; element < 8; ++element) {
      CHECK((bits(words[2]).at(at) >> element & 1) == test::keeps(wanted, element, 0.5));
    }
  };
  const auto of_one = [](const Value& one) { return test::words_of_keys(reshape(one, {1})); };
  check(run(of_one, {key}), 0, key);
  check(run(test::words_of_keys, {keys}), 2, keys[2]);
  check(run([&](const Value& all) { return of_one(all[1]); }, {keys}), 0, keys[1]);

  const auto batched = [&](dj::Randomness randomness) {
    return dj::vmap(of_one,
                    {.in_dims = {dj::unbatched}, .randomness = randomness, .batch_size = 3});
  };
  check(run(batched(dj::Randomness::different), {key}), 2, keys[2]);
  CHECK_THROWS_WITH(run(batched(dj::Randomness::error), {key}),
                    ContainsSubstring("words_of_keys draws from a key that is not batched"));
}

TEST_CASE("A custom kernel is cached, and has a generic form, like any other") {
  const auto call = [](const dj::Compiled& compiled, std::int64_t terms) {
    const dj::Tensor a = quarters({1, 3, terms}, 1);
    const dj::Tensor b = quarters({1, terms, 4}, 2);
    CHECK(bits(compiled(a, b)) == bits(run(plain_silu_of_product, {a, b})));
  };
  const dj::JitOptions options{.name = "cached", .specialize = dj::Specialize::never};
  const dj::Runtime first;
  const dj::Compiled generic = first.jit(silu_of_product, options);
  for (const std::int64_t terms : {2, 40, 9}) call(generic, terms);
  CHECK(first.stats().compiles == 1);
  CHECK(first.stats().launches == 3);

  const dj::Runtime second;
  call(second.jit(silu_of_product, options), 17);
  CHECK(second.stats().compiles == 0);
  CHECK(second.stats().disk_hits == 1);

  // The specialised kernels for these two layouts differ only in their constant strides.
  const dj::Compiled specialised =
      second.jit([](const Value& a, const Value& b) { return silu_of_product(a, b); });
  const dj::Tensor a = quarters({1, 4, 4}, 1);
  const dj::Tensor b = quarters({1, 4, 4}, 2);
  for (const dj::Tensor& right : {b, test::permuted(b, {0, 2, 1})}) {
    CHECK(bits(specialised(a, right)) == bits(run(plain_silu_of_product, {a, right})));
  }
}

TEST_CASE("A custom kernel may have 1,024 threads and 64 KiB of scratch") {
  check_same_bits(alone, {quarters({1, 6, 16384}, 1), quarters({1, 16384, 2}, 2)});
}
