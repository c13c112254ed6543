// uniform, normal and Gaussian dropout. The known answers pin their bits, and must never change.

#include <algorithm>
#include <cmath>

#include "reference/array.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using dj::DType;
using dj::Value;
using dj::Values;
using test::Numbers;

/// `uniform` and `normal` of one key.
dj::Tensors noise_of(const dj::Key& key, std::int64_t count, DType dtype) {
  return test::run(
      [=](const Value& from) {
        return std::pair(dj::uniform(from, {count}, dtype), dj::normal(from, {count}, dtype));
      },
      {key});
}

std::uint64_t checksum(const dj::Tensor& tensor) {
  std::uint64_t sum = 0;
  std::uint64_t weight = 1;
  for (const std::uint64_t bits : test::bits(tensor))
    sum += bits * std::exchange(weight, weight + 2);
  return sum;
}

/// The standard normal distribution function: the share of normal numbers that lie below `z`.
double share_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// Pearson's chi-squared statistic, in standard deviations, for numbers that should be uniform in
/// [0, 1).
double unevenness(const Numbers& shares, std::size_t bins) {
  Numbers counts(bins);
  for (const double share : shares)
    ++counts.at(static_cast<std::size_t>(share * static_cast<double>(bins)));
  const double expected = static_cast<double>(shares.size()) / static_cast<double>(bins);
  double statistic = 0;
  for (const double found : counts) statistic += (found - expected) * (found - expected) / expected;
  const auto freedom = static_cast<double>(bins - 1);
  return std::abs(statistic - freedom) / std::sqrt(2 * freedom);
}

/// A number for each pair of `a[i]` and `b[i + lag]`, which is uniform if they are independent.
Numbers paired(const Numbers& a, const Numbers& b, std::size_t lag, double levels_of_a) {
  Numbers pairs(a.size() - lag);
  for (std::size_t i = 0; i < pairs.size(); ++i)
    pairs[i] = (std::floor(a[i] * levels_of_a) + b[i + lag]) / levels_of_a;
  return pairs;
}

constexpr double most_noise_deviations = 4.5;

}  // namespace

TEST_CASE("uniform and normal have their known answers", "[stream][noise]") {
  const dj::Tensors narrow = noise_of(dj::key(42), 1 << 16, DType::float32);
  const dj::Tensors wide = noise_of(dj::key(42), 1 << 16, DType::float64);
  const auto first_two = [](const dj::Tensor& all) {
    return test::values(test::view(all, 0, {2}, {1}));
  };
  CHECK(first_two(narrow[0]) == Numbers{0x1.97f9cp-2, 0x1.0a5cbp-1});
  CHECK(first_two(wide[0]) == Numbers{0x1.97f9c29829468p-2, 0x1.0a5cb0cce4291p-1});
  CHECK(first_two(narrow[1]) == Numbers{-0x1.028a22p+0, 0x1.4cc33ap-1});
  CHECK(first_two(wide[1]) == Numbers{-0x1.028a21f7ce04ap+0, 0x1.4cc33a020bbdep-1});
  CHECK(checksum(narrow[0]) == 0x3ec08f21e54fd6cc);
  CHECK(checksum(wide[0]) == 0xcf48517f3571fdd3);
  CHECK(checksum(narrow[1]) == 0x7f02c9f5a4d55445);
  CHECK(checksum(wide[1]) == 0x23f9d275271aaab3);
}

TEST_CASE("uniform and normal follow their definition, out to the last word", "[stream][noise]") {
  const DType dtype = GENERATE(DType::float32, DType::float64);
  // With key(42), these elements of `normal` get the random words 0 and 0xffffffff.
  constexpr std::uint64_t lowest = 6895939755;
  constexpr std::uint64_t highest = 6169599913;
  REQUIRE(test::block(dj::key(42), lowest / 4, 4)[lowest % 4] == 0);
  REQUIRE(test::block(dj::key(42), highest / 4, 4)[highest % 4] == 0xffffffff);

  // The last two keys make the counter carry and wrap.
  for (const dj::Key& key : {dj::Key(42, lowest / 4), dj::Key(42, highest / 4),
                             dj::Key(7, 0xfffffff0), dj::Key(7, ~0ULL - 9)}) {
    const dj::Tensors drawn = noise_of(key, 1001, dtype);
    const Numbers uniform = test::values(drawn[0]);
    const Numbers normal = test::values(drawn[1]);
    Numbers expected;
    double worst = 0;
    for (std::size_t i = 0; i < normal.size(); ++i) {
      expected.push_back(test::uniform(key, i, dtype));
      const double exact = test::normal(key, i, dtype);
      worst = std::max(worst, std::abs(normal[i] - exact) / reference::ulp(dtype, exact));
    }
    CHECK(uniform == expected);
    CHECK(worst <= test::normal_bound);
  }
}

TEST_CASE("A slice of noise is that part of the whole, wherever it starts", "[noise]") {
  const auto parts_of = [](const Value& whole) {
    return Values{slice(whole, 1, 1), slice(whole, 1, 6, 300), slice(whole, 1, {}, {}, -3),
                  transpose(whole, 0, 1)};
  };
  const auto draw = [](const Value& key) { return dj::normal(key, {3, 531}); };
  const dj::Tensors expected = test::run(parts_of, {test::run(draw, {dj::key(5)})[0]});
  const dj::Tensors found =
      test::run([&](const Value& key) { return parts_of(draw(key)); }, {dj::key(5)},
                {.specialize = GENERATE(dj::Specialize::always, dj::Specialize::never)});
  for (std::size_t which = 0; which < found.size(); ++which)
    CHECK(test::bits(found[which]) == test::bits(expected[which]));
}

TEST_CASE("uniform and normal have their distributions, and are independent of all else",
          "[statistics][noise]") {
  constexpr std::int64_t size = 1 << 16;
  const dj::Tensors drawn = noise_of(dj::key(2026), size, GENERATE(DType::float32, DType::float64));
  const Numbers uniform = test::values(drawn[0]);
  Numbers normal = test::values(drawn[1]);
  std::ranges::transform(normal, normal.begin(), share_below);
  Numbers mask = test::values(
      test::run([](const Value& key) { return dj::keep_mask(key, {size}, 0.5); }, {dj::key(2026)}));
  for (double& kept : mask) kept /= 2;

  CHECK(unevenness(uniform, 1024) < most_noise_deviations);
  CHECK(unevenness(normal, 1024) < most_noise_deviations);
  // The lags pair elements within a Philox block and a vector, and across their boundaries.
  for (const std::size_t lag : {0, 1, 2, 4, 8, 256}) {
    CAPTURE(lag);
    CHECK(unevenness(paired(mask, uniform, lag, 2), 128) < most_noise_deviations);
    CHECK(unevenness(paired(mask, normal, lag, 2), 128) < most_noise_deviations);
    CHECK(unevenness(paired(uniform, normal, lag, 16), 256) < most_noise_deviations);
    CHECK(unevenness(paired(uniform, uniform, lag + 1, 16), 256) < most_noise_deviations);
    CHECK(unevenness(paired(normal, normal, lag + 1, 16), 256) < most_noise_deviations);
  }
}

TEST_CASE("The tails of uniform and normal are as heavy as they should be",
          "[statistics][noise][slow]") {
  constexpr std::int64_t size = 1 << 22;
  const Numbers limits = {2, 3, 3.5, 4, 4.3};
  const auto count_beyond = [](const Value& key, const Value& limit, const Value& share) {
    const Value z = dj::normal(key, {size});
    const Value u = dj::uniform(key, {size});
    return std::array{sum(z < -limit), sum(z > limit), sum(u < share), sum(u >= 1 - share)};
  };
  for (const double limit : limits) {
    const double expected = size * share_below(-limit);
    for (const dj::Tensor& hits :
         test::run(count_beyond, {dj::key(11), limit, share_below(-limit)})) {
      CAPTURE(limit, expected);
      CHECK(std::abs(test::values(hits)[0] - expected) <
            most_noise_deviations * std::sqrt(expected));
    }
  }
}

TEST_CASE("A 16-bit uniform number never rounds up to 1", "[noise]") {
  const auto [dtype, step] =
      GENERATE(std::pair(DType::float16, 0x1p-11), std::pair(DType::bfloat16, 0x1p-8));
  const auto [low, high] =
      std::ranges::minmax(test::values(noise_of(dj::key(3), 1 << 15, dtype)[0]));
  CHECK(low == 0);
  CHECK(high == 1 - step);
}

TEST_CASE("Noise under vmap is the loop's, and needs a mode of randomness", "[noise]") {
  const auto draw = [](const Value& key, const Value& x) {
    return Values{dj::uniform(key, {37}), dj::normal(key, {37}), dj::gaussian_dropout(key, x, 0.2)};
  };
  const dj::Tensor x = test::random({3, 37}, 1);
  const auto batch = [&](dj::Randomness randomness) {
    return test::run(dj::vmap(draw, {.in_dims = {dj::unbatched, 0}, .randomness = randomness}),
                     {dj::key(9), x});
  };
  const dj::Tensors same = batch(dj::Randomness::same);
  const dj::Tensors different = batch(dj::Randomness::different);
  for (std::int64_t member = 0; member < 3; ++member) {
    const dj::Tensors shared = test::run(draw, {dj::key(9), test::member(x, member)});
    const dj::Tensors own =
        test::run(draw, {dj::fold_in(dj::key(9), member), test::member(x, member)});
    for (std::size_t which = 0; which < own.size(); ++which) {
      CHECK(test::bits(test::member(same[which], member)) == test::bits(shared[which]));
      CHECK(test::bits(test::member(different[which], member)) == test::bits(own[which]));
    }
  }
  CHECK_THROWS_WITH(batch(dj::Randomness::error),
                    ContainsSubstring("uniform draws from a key that is not batched"));
}

TEST_CASE("The draws name what is wrong with their arguments", "[noise]") {
  const auto call = [](const dj::Function& function) {
    test::run(function, {dj::key(1), test::full({2}, 1)});
  };
  CHECK_THROWS_WITH(call([](Value key, Value) { return dj::normal(key, {2}, DType::int32); }),
                    "normal: dtype must be floating-point, got int32");
  CHECK_THROWS_WITH(call([](Value key, Value) { return dj::uniform(key, {2, -1}); }),
                    ContainsSubstring("uniform: shape: "));
  CHECK_THROWS_WITH(call([](Value, Value x) { return dj::uniform(x, {2}); }),
                    "uniform: key must be a key, got float32 [2]");
  CHECK_THROWS_WITH(call([](Value key, Value x) { return dj::keep_mask(key, {3}, x); }),
                    "keep_mask: p of shape [2] does not broadcast to the mask's shape [3]");
  CHECK_THROWS_WITH(call([](Value key, Value x) { return dj::gaussian_dropout(key, x, 1.5); }),
                    "gaussian_dropout: p must be between 0 and 1, got 1.5");
}
