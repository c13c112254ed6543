// Softmax, the norms, and what fuses with them.

#include <cmath>
#include <limits>

#include "support/catch.hpp"
#include "support/programs.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using dj::Value;
using dj::Values;

constexpr double minus_infinity = -std::numeric_limits<double>::infinity();

std::size_t kernels(const dj::Function& function, dj::Arguments arguments) {
  const bool on_cpu = test::device() == dj::Device::cpu();
  return test::runtime()
      .jit(function)
      .source(arguments, on_cpu ? dj::Target::cpu() : dj::Target::cuda())
      .size();
}

/// The largest difference, relative to the largest expected magnitude, or to 1 if that is more.
double worst_error(const test::Numbers& expected, const dj::Tensor& actual) {
  const test::Numbers got = test::values(actual);
  REQUIRE(got.size() == expected.size());
  double error = 0;
  double scale = 1;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double difference = std::abs(got[i] - expected[i]);
    error = std::isnan(difference) ? 1 : std::max(error, difference);
    scale = std::max(scale, std::abs(expected[i]));
  }
  return error / scale;
}

/// What dropout multiplies each element of a batch by, under `different`.
test::Numbers dropout_factors(const dj::Key& key, const dj::Shape& shape) {
  test::Numbers factors;
  for (std::int64_t member = 0; member < shape[0]; ++member) {
    const dj::Key own = test::folded(key, member);
    for (std::int64_t i = 0; i < shape[1] * shape[2]; ++i) {
      factors.push_back(test::keeps(own, i, programs::p) ? 1 / (1 - programs::p) : 0);
    }
  }
  return factors;
}

/// Checks the attention block and its gradient against their textbook formulas.
void check_attention(const dj::Shape& shape) {
  const dj::Key key = dj::key(7);
  const std::size_t width = shape[2];
  const dj::Tensor scores = test::random(shape, 1);
  const dj::Tensor mask = test::random({shape[2]}, 2);
  const dj::Tensor cotangent = test::random(shape, 3);

  const test::Numbers factors = dropout_factors(key, shape);
  const test::Numbers masks = test::values(mask);
  test::Numbers y = test::values(scores);
  test::Numbers gradient = test::values(cotangent);
  for (std::size_t first = 0; first < y.size(); first += width) {
    double sum = 0;
    double along = 0;
    for (std::size_t i = first; i < first + width; ++i) {
      sum += y[i] = std::exp(y[i] * programs::scale + masks[i - first]);
      along += y[i] * (gradient[i] *= factors[i]);
    }
    for (std::size_t i = first; i < first + width; ++i) {
      gradient[i] = (gradient[i] - along / sum) * y[i] / sum * programs::scale;
      y[i] *= factors[i] / sum;
    }
  }
  const dj::Tensor actual = test::run(programs::batched_attention(), {key, scores, mask});
  CHECK(test::pattern(actual) == test::pattern(test::tensor(shape, factors)));
  // Elements are about 1 / width.
  const double bound = 1e-5 / static_cast<double>(width);
  CHECK(worst_error(y, actual) < bound);
  CHECK(worst_error(gradient, test::run(programs::attention_backward,
                                        {key, scores, mask, cotangent})) < bound);
}

/// Checks the residual block and its gradients against their textbook formulas.
void check_residual(const dj::Shape& shape, bool centres) {
  const dj::Key key = dj::key(8);
  const std::size_t width = shape[2];
  const auto count = static_cast<double>(width);
  const std::vector<dj::Tensor> tensors = {test::random(shape, 1),      test::random({shape[2]}, 2),
                                           test::random(shape, 3),      test::random({shape[2]}, 4),
                                           test::random({shape[2]}, 5), test::random(shape, 6)};
  std::vector<test::Numbers> given;
  given.reserve(tensors.size());
  for (const dj::Tensor& tensor : tensors) given.push_back(test::values(tensor));
  const auto [x, bias, residual, weight, shift, dy] =
      std::tie(given[0], given[1], given[2], given[3], given[4], given[5]);

  const test::Numbers factors = dropout_factors(key, shape);
  test::Numbers sum = x;
  test::Numbers y = x;
  std::vector<test::Numbers> gradients = {x, test::Numbers(width), x, test::Numbers(width),
                                          test::Numbers(width)};
  for (std::size_t first = 0; first < y.size(); first += width) {
    const auto mean = [&](const std::function<double(std::size_t, std::size_t)>& term) {
      double total = 0;
      for (std::size_t column = 0; column < width; ++column) total += term(first + column, column);
      return total / count;
    };
    const double centre =
        mean([&](auto i, auto j) { return sum[i] = (x[i] + bias[j]) * factors[i] + residual[i]; }) *
        (centres ? 1 : 0);
    const double spread =
        std::sqrt(mean([&](auto i, auto) { return std::pow(sum[i] - centre, 2); }) + programs::eps);
    const auto z = [&](std::size_t i) { return (sum[i] - centre) / spread; };
    const double level = centres ? mean([&](auto i, auto j) { return dy[i] * weight[j]; }) : 0;
    const double slope = mean([&](auto i, auto j) { return dy[i] * weight[j] * z(i); });
    for (std::size_t j = 0, i = first; j < width; ++j, ++i) {
      y[i] = z(i) * weight[j] + (centres ? shift[j] : 0);
      gradients[2][i] = (dy[i] * weight[j] - level - z(i) * slope) / spread;
      gradients[1][j] += gradients[0][i] = gradients[2][i] * factors[i];
      gradients[3][j] += dy[i] * z(i);
      gradients[4][j] += dy[i];
    }
  }
  std::vector<dj::Argument> arguments = {key};
  arguments.insert(arguments.end(), tensors.begin(), tensors.end());
  const dj::Tensors backward = test::run(programs::residual_backward(centres), arguments);
  arguments.pop_back();
  const dj::Tensors forward = test::run(programs::batched_residual(centres), arguments);
  CHECK(worst_error(y, forward[0]) < 2e-6);
  CHECK(worst_error(sum, forward[1]) < 2e-7);
  for (std::size_t which = 0; which < (centres ? 5 : 4); ++which) {
    CAPTURE(which);
    CHECK(worst_error(gradients[which], backward[which]) < 2e-6);
  }
}

}  // namespace

TEST_CASE("Both patterns and their gradients are right for each way to hold a row", "[core]") {
  const dj::Shape shape =
      GENERATE(dj::Shape{2, 19, 197}, dj::Shape{2, 9, 1100}, dj::Shape{2, 2, 8203});
  CAPTURE(to_string(shape));
  check_attention(shape);
  check_residual(shape, true);
}

TEST_CASE("Both patterns and their gradients are right at any width") {
  const dj::Shape shape =
      GENERATE(dj::Shape{3, 5, 1}, dj::Shape{3, 40, 7}, dj::Shape{2, 1030, 16},
               dj::Shape{2, 33, 768}, dj::Shape{2, 133, 300}, dj::Shape{2, 1027, 257},
               dj::Shape{2, 3, 100'003}, dj::Shape{1, 2, 262'145});
  CAPTURE(to_string(shape));
  check_attention(shape);
  check_residual(shape, shape[1] % 2 == 1);
}

TEST_CASE("Each forward is one kernel, and each backward one and those that finish its sums") {
  const dj::Shape shape =
      GENERATE(dj::Shape{32, 512, 768}, dj::Shape{4, 12, 197, 197}, dj::Shape{8, 2048, 4096},
               dj::Shape{2, 3, 100'003}, dj::Shape{8, 128}, dj::Shape{8, 5, 1});
  const bool centres = GENERATE(true, false);
  CAPTURE(to_string(shape), centres);
  // Counting kernels reads no data.
  const auto described = [](const dj::Shape& of) {
    return dj::Tensor(reinterpret_cast<void*>(4096), dj::DType::bfloat16, of);
  };
  const dj::Tensor x = described(shape);
  const dj::Tensor row = described({shape.back()});
  const dj::Key key = dj::key(1);
  // A GPU uses more kernels where that keeps it busy: for a few long rows, and for many partial
  // sums.
  const bool on_cpu = test::device() == dj::Device::cpu();
  if (!on_cpu && shape.back() == 100'003) {
    CHECK(kernels(programs::batched_attention(), {key, x, row}) == 5);
    return;
  }
  const std::size_t most = on_cpu || x.size() < 1'000'000 ? 2 : 3;
  CHECK(kernels(programs::batched_attention(), {key, x, row}) == 1);
  CHECK(kernels(programs::attention_backward, {key, x, row, x}) == 1);
  CHECK(kernels(programs::batched_residual(centres), {key, x, row, x, row, row}) == 1);

  const auto per_member = [=](const Values& all) {
    return programs::residual_gradients(centres, programs::residual(centres), all);
  };
  const auto none = dj::unbatched;
  const dj::Function gradients[] = {
      programs::residual_backward(centres),
      dj::vmap(per_member, {.in_dims = {none, 0, none, 0, none, none, 0},
                            .randomness = dj::Randomness::different})};
  for (const dj::Function& backward : gradients) {
    const std::vector<std::string> sources =
        test::runtime().jit(backward).source({key, x, row, x, row, row, x});
    CHECK(kernels(backward, {key, x, row, x, row, row, x}) <= most);
    // Only the first kernel reads the arguments.
    for (std::size_t index = 1; index < sources.size(); ++index) {
      CHECK_THAT(sources[index], !ContainsSubstring("%argument"));
    }
  }
}

TEST_CASE("A user's own normalisation is one kernel, with its statistics and a packed mask") {
  const auto own = [](Value key, Value x) {
    const Value top = dj::max(dj::abs(x), -1, true);
    const auto [y, mask] = dj::native_dropout(key, x / top, 0.5);
    const Value length = dj::sqrt(dj::sum(y * y, -1));
    return std::tuple(y / dj::reshape(length + 1, {6, 1}), top, length, dj::pack_mask(mask));
  };
  const dj::Tensor x = test::random({6, 45}, 1);
  CHECK(kernels(own, {dj::key(2), x}) == 1);
  const dj::Tensors fused = test::run(own, {dj::key(2), x});
  const dj::Tensors apart = test::run(own, {dj::key(2), x}, {.fuse = false});
  for (std::size_t which = 0; which < fused.size(); ++which) {
    CHECK(test::bits(fused[which]) == test::bits(apart[which]));
  }
}

TEST_CASE("A reduction along the last axis shares a kernel with what comes before or beside it") {
  const dj::Tensor x = test::random({3, 4096}, 1);
  CHECK(kernels([](Value key, Value v) { return dj::sum(dj::dropout(key, v, 0.5), -1); },
                {dj::key(1), x}) == 1);
  CHECK(kernels([](Value v) { return std::pair(dj::softmax(v), dj::sum(v, -1)); }, {x}) == 1);
}

TEST_CASE("Layer norm's gradient holds at a huge spread") {
  const auto gradient = [](Value v, Value dy, Value spread) {
    const auto norm = [](Value u) { return dj::layer_norm(u, {}, {}, 0.0); };
    return dj::vjp(norm, v * spread).pullback(dy)[0] * spread;
  };
  const dj::Tensor x = test::random({50}, 1);
  const dj::Tensor dy = test::random({50}, 2);
  CHECK(worst_error(test::values(test::run(gradient, {x, dy, 1.0})),
                    test::run(gradient, {x, dy, 0x1p55})) < 1e-6);
}

TEST_CASE("A gradient summed in a row kernel has the bits of a sum on its own", "[core]") {
  const dj::Shape shape = GENERATE(dj::Shape{3, 70, 9}, dj::Shape{2, 1030, 260});
  const dj::Tensor x = test::random(shape, 1);
  const auto sums = [](Value v) {
    const Value y = dj::softmax(v);
    return std::pair(dj::sum(y, {0, 1}), dj::max(y, 1));
  };
  const dj::Tensors fused = test::run(sums, {x});
  const dj::Tensors apart = test::run(sums, {x}, {.fuse = false});
  CHECK(test::bits(fused[0]) == test::bits(apart[0]));
  CHECK(test::bits(fused[1]) == test::bits(apart[1]));
}

TEST_CASE("A long chain of softmaxes is cut into kernels of bounded size") {
  const auto chain = [](Value v) {
    for (int layer = 0; layer < 40; ++layer) v = v + dj::softmax(v);
    return v;
  };
  const dj::Tensor x = test::random({2, 16}, 1);
  CHECK(kernels(chain, {x}) > 1);
  CHECK(kernels(chain, {x}) <= 12);
  double growth = 0;
  for (const double value : test::values(test::run(chain, {x}))) growth += value;
  for (const double value : test::values(x)) growth -= value;
  CHECK(std::abs(growth - 2 * 40) < 1e-3);
}

TEST_CASE("Softmax takes large logits and minus infinity as PyTorch does") {
  const dj::Tensor x = test::tensor({4, 3}, {3e38, 3e38, -3e38, 0, minus_infinity, 0, -2e4, -1e4,
                                             -3e4, minus_infinity, minus_infinity, minus_infinity});
  const dj::Tensors y =
      test::run([](Value v) { return std::pair(dj::softmax(v), dj::log_softmax(v)); }, {x});
  const double nan = std::nan("");
  const double half = -std::log(2.0F);
  CHECK(test::bits(y[0]) ==
        test::bits(test::tensor({4, 3}, {0.5, 0.5, 0, 0.5, 0, 0.5, 0, 1, 0, nan, nan, nan})));
  CHECK(test::bits(y[1]) ==
        test::bits(test::tensor({4, 3}, {half, half, minus_infinity, half, minus_infinity, half,
                                         -1e4, 0, -2e4, nan, nan, nan})));
  const auto gradient = [](Value v) {
    return dj::vjp([](Value u) { return dj::softmax(u); }, v[1]).pullback(v[2]);
  };
  CHECK(test::values(test::run(gradient, {x})) == test::Numbers{2500, 0, -2500});
}

TEST_CASE("Layer norm loses nothing to a mean that dwarfs the spread") {
  test::Numbers offsets(1000);
  test::Numbers shifted = offsets;
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    offsets[i] = static_cast<double>(i * 7 % 11) / 8;
    shifted[i] = 1e6 + offsets[i];  // Exact in float32, whose step here is 1/16.
  }
  const auto norm = [](Value v) { return dj::layer_norm(v); };
  const test::Numbers expected =
      test::values(test::run(norm, {test::tensor({1000}, offsets, dj::DType::float64)}));
  CHECK(worst_error(expected, test::run(norm, {test::tensor({1000}, shifted)})) < 1e-6);
  CHECK(test::values(test::run(norm, {test::full({1000}, 1234567.875)})) == test::Numbers(1000));
}

TEST_CASE("16-bit rows are accumulated in float32") {
  // In float16 the squares would overflow, and in bfloat16 a sum of ones stops at 256.
  const auto both = [](Value v) { return std::pair(dj::rms_norm(v), dj::softmax(v)); };
  const dj::DType dtype = GENERATE(dj::DType::float16, dj::DType::bfloat16);
  const dj::Tensors y = test::run(both, {test::full({8192}, 1024, dtype)});
  CHECK(y[0].dtype() == dtype);
  CHECK(test::values(y[0]) == test::Numbers(8192, 1));
  CHECK(test::values(y[1]) == test::Numbers(8192, 1.0 / 8192));
}

TEST_CASE("A maximum passes NaN on, and shares its gradient among ties") {
  const dj::Tensor x = test::tensor({3, 3}, {1, 5, 5, std::nan(""), 9, 0, -0.0, -0.0, -1});
  CHECK(test::bits(test::run([](Value v) { return dj::max(v, 1); }, {x})) ==
        test::bits(test::tensor({3}, {5, std::nan(""), 0})));
  CHECK(test::values(test::run(dj::grad([](Value v) { return dj::max(v[0]); }), {x})) ==
        test::Numbers{0, 0.5, 0.5, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("Softmax, the norms and max name what is wrong with their arguments") {
  const dj::Tensor x = test::random({2, 3}, 1);
  const auto refusal = [&](const dj::Function& function) {
    try {
      test::run(function, {x, -1.0});
    } catch (const dj::Error& error) {
      return std::string(error.what());
    }
    return std::string("nothing");
  };
  CHECK_THAT(refusal([](Value v, Value) { return dj::softmax(v, 2); }),
             ContainsSubstring("softmax") && ContainsSubstring("2"));
  CHECK(refusal([](Value v, Value) { return dj::log_softmax(v > 0); }) ==
        "log_softmax: x must be floating-point, got bool");
  CHECK(refusal([](Value v, Value) { return dj::layer_norm(v, v[0], v); }) ==
        "layer_norm: bias must have shape [3], the end of x's shape [2, 3], got [2, 3]");
  CHECK(refusal([](Value v, Value) { return dj::rms_norm(v[0][0]); }) ==
        "rms_norm: x must have an axis, got rank 0");
  CHECK(refusal([](Value v, Value eps) { return dj::layer_norm(v, {}, {}, eps); }) ==
        "layer_norm: eps must not be negative or NaN, got -1");
  CHECK(refusal([](Value v, Value) { return dj::max(dj::broadcast_to(v, {0, 2, 3}), 0); }) ==
        "max: dim [0] of shape [0, 2, 3] has no elements");
}
