// Promotion, casts, the accuracy of functions, derivatives at their corners, and the statistics of
// masks.

#include <cmath>

#include "reference/casts.hpp"
#include "reference/functions.hpp"
#include "support/catch.hpp"
#include "support/numbers.hpp"
#include "support/tensors.hpp"

namespace {

using namespace reference;
using dj::Value;
using test::Numbers;
using enum DType;

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The dtype that `operation` gives, or "refused".
std::string expected_type(const Operation& operation, const Arrays& operands) {
  try {
    return to_string(operation.meaning(operands, {}).dtype);
  } catch (const Refused&) {
    return "refused";
  }
}

std::string traced_type(const Operation& operation, const Arrays& operands) {
  const dj::Compiled compiled =
      test::runtime().jit([&](const dj::Values& x) { return operation.trace(x, {}); });
  try {
    return to_string(compiled.result_types(Placement(operands).arguments())[0].dtype);
  } catch (const dj::TypeError&) {
    return "refused";
  }
}

Numbers cast_values(const Numbers& values, DType from, DType to) {
  return test::values(test::run([=](Value x) { return dj::to(x, to); },
                                {test::tensor({std::ssize(values)}, values, from)}));
}

/// Arguments to try: bit patterns of all kinds, the range that models use, and the ranges where
/// results overflow or underflow.
Numbers accuracy_samples(DType dtype) {
  Random random(5);
  Numbers samples = {0.0, infinity, std::nan(""), 1.0, 0.625, 0x1p-149, 0x1p-1074, 3.4e38, 1.7e308};
  // The float and the double that lie closest to a multiple of pi / 2.
  samples.insert(samples.end(), {std::ldexp(16367173.0, 72), std::ldexp(6381956970095103.0, 797)});
  for (int quarters = 1; quarters < 200; ++quarters)
    samples.push_back(quarters * std::numbers::pi / 2);
  for (int i = 0; i < 3000; ++i) {
    samples.push_back(test::decode(dtype, random.bits()));
    for (const double limit : {2.0, 20.0, dtype == float32 ? 110.0 : 760.0}) {
      samples.push_back(limit * random.unit());
    }
  }
  for (std::size_t i = samples.size(); i-- > 0;) samples.push_back(-samples[i]);
  return samples;
}

/// The gradients of the sum of `function` with respect to each float64 argument, concatenated.
Numbers gradients(const dj::Function& function, const std::vector<Numbers>& arguments) {
  std::vector<dj::Tensor> tensors;
  tensors.reserve(arguments.size());
  for (const Numbers& x : arguments) tensors.push_back(test::tensor({std::ssize(x)}, x, float64));
  Numbers all;
  for (const dj::Tensor& gradient :
       test::run([&](const dj::Values& x) { return dj::vjp(function, x).pullback(1.0); },
                 std::vector<dj::Argument>(tensors.begin(), tensors.end()))) {
    for (const double value : test::values(gradient)) all.push_back(value);
  }
  return all;
}

/// How many standard deviations `hits` is from the mean of `trials` trials with probability
/// `chance`.
double deviations(double hits, double trials, double chance) {
  return std::abs(hits - trials * chance) / std::sqrt(trials * chance * (1 - chance));
}

/// The correlation of two masks that were drawn with `p`, in standard deviations from 0.
double correlation(std::string_view a, std::string_view b, double p) {
  const std::size_t size = std::min(a.size(), b.size());
  double total = 0;
  for (std::size_t i = 0; i < size; ++i) total += ((a[i] == '0') - p) * ((b[i] == '0') - p);
  return std::abs(total) / (p * (1 - p) * std::sqrt(static_cast<double>(size)));
}

/// The tests take about 600 statistics. For about one seed in 250, one exceeds this by chance.
constexpr double most_deviations = 4.5;

}  // namespace

TEST_CASE("Operands promote as in PyTorch", "[promotion]") {
  Arrays operands;
  for (const DType dtype : number_dtypes) {
    operands.push_back({dtype, {1}, {{}}});
    operands.push_back({dtype, {}, {{}}});
  }
  for (const DType dtype : {boolean, int64, float64}) operands.push_back({dtype, {}, {{}}, true});

  for (const Operation& operation : catalogue()) {
    if (operation.choose != nullptr || operation.operands.back() != Kind::number) continue;
    for (const Array& a : operands) {
      for (const Array& b : operands) {
        Arrays given(operation.operands.size(), a);
        given.back() = b;
        if (operation.operands[0] == Kind::boolean) given[0] = operands[0];
        if (operation.operands[0] == Kind::floating && !is_float(a.dtype)) continue;
        if (given[0].host && (given.back().host || given.size() > 2)) continue;
        if (given.size() == 1 && &a != &b) continue;
        INFO(operation.name << " of " << describe(a) << " and " << describe(b));
        CHECK(traced_type(operation, given) == expected_type(operation, given));
      }
    }
  }
}

TEST_CASE("Every dtype casts to every other", "[casts]") {
  const DType from = GENERATE(from_range(number_dtypes.begin(), number_dtypes.end()));
  INFO("from " << to_string(from));
  CHECK(cast_mismatch(test::runtime(), from) == no_mismatch);
}

TEST_CASE("Casts round to even, saturate, and reach 16 bits through float32", "[casts][core]") {
  CHECK(cast_values({2049, 2051, 65519, 65520, 0x1p-25, 0x3p-25}, float32, float16) ==
        Numbers{2048, 2052, 65504, infinity, 0, 0x1p-23});
  CHECK(cast_values({257, 259, 0x1p-134, 0x3p-134, 0x1.ffp127}, float32, bfloat16) ==
        Numbers{256, 260, 0, 0x1p-132, infinity});
  // Rounded directly to 16 bits, and not through float32, these would round up.
  CHECK(cast_values({2049 + 0x1p-30}, float64, float16) == Numbers{2048});
  CHECK(cast_values({257 + 0x1p-30}, float64, bfloat16) == Numbers{256});
  CHECK(cast_values({-1.9, 1.9, 128, -129, infinity, std::nan("")}, float32, int8) ==
        Numbers{-1, 1, 127, -128, 127, 0});
  CHECK(cast_values({-0.0, 0x1p-149, std::nan("")}, float32, boolean) == Numbers{0, 1, 1});
}

TEST_CASE("A 16-bit float rounds at casts and outputs, and nowhere else", "[casts]") {
  const auto both = [](Value x) { return std::pair(x + 1 + 1, dj::to(x + 1, x) + 1); };
  const dj::Tensors results =
      test::run(both, {test::full({1}, 2048, float16)}, {.fuse = GENERATE(true, false)});
  CHECK(test::values(results[0]) == Numbers{2050});
  CHECK(test::values(results[1]) == Numbers{2048});
}

TEST_CASE("A cast's derivative is the cast, one way or the other", "[casts]") {
  const auto derivatives = [](Value x, Value tangent, Value cotangent) {
    const auto narrow = [](Value v) { return dj::to(v, bfloat16); };
    return std::pair(dj::to(dj::jvp(narrow, {x}, {tangent}).tangents[0], float64),
                     dj::vjp(narrow, x).pullback(cotangent));
  };
  const dj::Tensors results = test::run(
      derivatives, {test::full({1}, 1), test::full({1}, 259), test::full({1}, 3, bfloat16)});
  CHECK(test::values(results[0]) == Numbers{260});
  CHECK(results[1].dtype() == float32);
  CHECK(test::values(results[1]) == Numbers{3});
  CHECK(gradients([](Value x) { return x * dj::to(x, int32); }, {{2.5}}) == Numbers{2});
}

TEST_CASE("Derivatives at corners are PyTorch's", "[derivatives]") {
  const Numbers around_zero = {-1, 0, 1};
  const Numbers zeros = {0, 0, 0};
  CHECK(gradients([](Value x) { return dj::relu(x); }, {around_zero}) == Numbers{0, 0, 1});
  CHECK(gradients([](Value x) { return dj::abs(x); }, {around_zero}) == Numbers{-1, 0, 1});
  CHECK(gradients([](Value a, Value b) { return dj::maximum(a, b); }, {around_zero, zeros}) ==
        Numbers{0, 0.5, 1, 1, 0.5, 0});
  CHECK(gradients([](Value a, Value b) { return dj::minimum(a, b); }, {around_zero, zeros}) ==
        Numbers{1, 0.5, 0, 0, 0.5, 1});
  CHECK(gradients([](Value x) { return dj::clamp(x, -1, 1); }, {{-2, -1, 0, 1, 2}}) ==
        Numbers{0, 1, 1, 1, 0});
  CHECK(gradients([](Value x) { return x * dj::detach(x) + dj::floor(x) + dj::sign(x); },
                  {{2.5}}) == Numbers{2.5});
  CHECK(gradients(dj::pow, {{0, 0, 2}, {0, 2, 0}}) == Numbers{0, 0, 0, 0, 0, std::log(2)});
  CHECK(gradients([](Value x) { return dj::std(x); }, {{3, 3}}) == Numbers{0, 0});
  CHECK(gradients([](Value x) { return dj::softplus(x, 1, 2000); }, {{-1000, 0, 1000}}) ==
        Numbers{0, 0.5, 1});
  CHECK(gradients([](Value x) { return dj::elu(x, 3); }, {{0, 1000}}) == Numbers{3, 1});
}

TEST_CASE("pow has its mixed second derivative where the exponent is 0", "[derivatives]") {
  const auto slope = [](Value x, Value y) { return dj::vjp(dj::pow, {x, y}).pullback(1.0)[0]; };
  CHECK(gradients(slope, {{2}, {0}}) == Numbers{0, 0.5});
}

TEST_CASE("The spread of very large or very small floats is right", "[accuracy]") {
  const double size = GENERATE(0x1p100, 0x1p-100);
  CHECK(test::values(test::run([](Value x) { return dj::std(x, 0, 0); },
                               {test::tensor({2}, {size, -size})})) == Numbers{size});
}

TEST_CASE("Elementary functions stay within their documented errors", "[accuracy]") {
  const DType dtype = GENERATE(float32, float64);
  const Numbers samples = accuracy_samples(dtype);
  const dj::Tensor input = test::tensor({std::ssize(samples)}, samples, dtype);
  const auto all = [](Value x) {
    dj::Values results;
    for (const Elementary& function : elementary_functions) results.push_back(function.trace(x));
    return results;
  };
  const dj::Tensors results = test::run(all, {input});
  const Numbers x = test::values(input);
  for (std::size_t which = 0; which < results.size(); ++which) {
    const Elementary& function = elementary_functions[which];
    const Numbers y = test::values(results[which]);
    WorstError worst;
    for (std::size_t i = 0; i < x.size(); ++i) {
      dtype == float32 ? worst.add(function, static_cast<float>(x[i]), static_cast<float>(y[i]))
                       : worst.add(function, x[i], y[i]);
    }
    INFO(function.name << " of " << to_string(dtype) << ' ' << worst.at);
    CHECK(worst.error <= function.bound);
  }
}

TEST_CASE("So does pow, and its special cases are C's", "[accuracy]") {
  const auto check = [](DType dtype, auto zero) {
    using Float = decltype(zero);
    Random random(5);
    Numbers bases;
    Numbers exponents;
    const Numbers special = {0, 0.5, 1, 2, 3, 0x1p-149, 0x1p24 - 1, 0x1p60, infinity, std::nan("")};
    for (const double x : special) {
      for (const double y : special) {
        bases.insert(bases.end(), {x, x, -x, -x});
        exponents.insert(exponents.end(), {y, -y, y, -y});
      }
    }
    while (bases.size() < 8000) {
      const auto [x, y] = draw_power<Float>(random);
      bases.push_back(x);
      exponents.push_back(y);
    }
    const Numbers powers = test::values(test::run(
        dj::pow, {test::tensor({8000}, bases, dtype), test::tensor({8000}, exponents, dtype)}));
    WorstError worst;
    for (std::size_t i = 0; i < powers.size(); ++i) {
      worst.add_power(static_cast<Float>(bases[i]), static_cast<Float>(exponents[i]),
                      static_cast<Float>(powers[i]));
    }
    INFO(to_string(dtype) << " base " << worst.at);
    CHECK(worst.error <= power_bound);
  };
  check(float32, 0.0F);
  check(float64, 0.0);
}

TEST_CASE("Elements are kept with probability 1 - p", "[statistics][slow]") {
  const double p = GENERATE(1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.3, 0.5, 0.9, 0.999);
  // Enough draws for a few dozen of the rarer outcome.
  const std::int64_t size = p < 1e-4 ? 1 << 25 : 1 << 20;
  const auto dropped = [=](Value key, Value chance) {
    return dj::sum(!dj::keep_mask(key, {size}, chance));
  };
  const double hits = test::values(test::run(dropped, {dj::key(2024), p}))[0];
  INFO("p = " << p << " dropped " << hits << " of " << size);
  CHECK(deviations(hits, static_cast<double>(size), p) < most_deviations);
}

TEST_CASE("Masks are independent across members, sites, seeds and lags", "[statistics]") {
  constexpr std::int64_t size = 1 << 13;
  constexpr std::int64_t members = 4;
  const double p = GENERATE(0.1, 0.5);
  const auto sites = [](Value key, Value chance) {
    return std::array{dj::keep_mask(key, {size}, chance),
                      dj::keep_mask(dj::split(key, 2)[0], {size}, chance),
                      dj::keep_mask(dj::fold_in(key, 1), {size}, chance)};
  };
  const dj::Function batched = dj::vmap(sites, {.in_dims = {dj::unbatched, dj::unbatched},
                                                .randomness = dj::Randomness::different,
                                                .batch_size = members});
  std::vector<std::string> masks;
  for (const int seed : {0, 1}) {
    for (const dj::Tensor& site : test::run(batched, {dj::key(seed), p})) {
      for (std::int64_t index = 0; index < members; ++index) {
        masks.push_back(test::pattern(test::member(site, index)));
      }
    }
  }
  std::string all;
  for (std::size_t a = 0; a < masks.size(); ++a) {
    all += masks[a];
    for (std::size_t b = 0; b < a; ++b) {
      INFO("p = " << p << ", masks " << a << " and " << b);
      CHECK(correlation(masks[a], masks[b], p) < most_deviations);
    }
  }
  // The lags pair elements within a word, a Philox block, a vector and a tile, and across their
  // boundaries.
  for (const std::size_t lag : {1, 2, 3, 4, 7, 8, 9, 16, 64, 128, 1024, 4096}) {
    INFO("p = " << p << ", lag " << lag);
    CHECK(correlation(all, std::string_view(all).substr(lag), p) < most_deviations);
  }
}
