// Results, gradients and tangents against the float64 loops.

#include <algorithm>
#include <cmath>

#include "attention/exact.hpp"
#include "attention/task.hpp"
#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace reference::attention {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Arrays check_accurate(const Problem& problem) {
  INFO(problem.describe());
  const Task task = all_three(problem);
  Arrays results = results_of(task);
  CHECK(inaccuracy(task, results) == no_mismatch);
  return results;
}

/// Sets the entries of a mask for which `chooses(row, key)` holds.
void overwrite(Array& mask, const Element& entry,
               const std::function<bool(std::int64_t, std::int64_t)>& chooses) {
  const std::int64_t keys = mask.shape.back();
  for (std::int64_t i = 0; i < count(mask.shape); ++i) {
    if (chooses(i / keys, i % keys)) mask.elements[i] = entry;
  }
}

}  // namespace

TEST_CASE("Attention is right at lengths around its blocks, in any layout", "[slow]") {
  const Shape lengths = GENERATE(Shape{1, 1}, Shape{1, 130}, Shape{129, 1}, Shape{63, 65},
                                 Shape{64, 64}, Shape{65, 63}, Shape{270, 9}, Shape{70, 131});
  Random random(lengths[0] * lengths[1]);
  Problem problem = usual_problem({2, 2}, {2, 1}, lengths[0], lengths[1]);
  for (const bool is_causal : {false, true}) {
    problem.is_causal = is_causal;
    INFO(problem.describe());
    const Task task = all_three(problem);
    const Arrays results = results_of(task);
    CHECK(inaccuracy(task, results) == no_mismatch);

    const Placement strided(task.arguments, &random);
    INFO(strided.describe());
    CHECK(mismatch(results, strided.call(generic(task.function))) == no_mismatch);
  }
}

TEST_CASE("Attention writes to strided outputs and over its arguments, and nowhere else") {
  const Task task = all_three(usual_problem({2, 2}, {2, 1}, 67, 70));
  const dj::Compiled compiled = generic(task.function);
  const Arrays expected = results_of(task);
  for (const std::uint64_t seed : {1, 2, 3}) {
    Random random(seed);
    Placement placement(task.arguments, &random);
    placement.give_outputs(compiled, random);
    INFO(placement.describe());
    CHECK(mismatch(expected, placement.call(compiled)) == no_mismatch);
    CHECK(placement.intact());
  }
}

TEST_CASE("Attention is right in each dtype, and at any head size") {
  SECTION("float64, with a bool mask") {
    Problem problem = sample_problem({2, 67, 80}, {2, 70, 80}, {2, 70, 1}, DType::float64);
    problem.mask = sample({67, 70}, 4, DType::boolean);
    check_accurate(problem);
  }
  SECTION("bfloat16, causal with no mask") {
    Problem problem = sample_problem({2, 66, 256}, {1, 69, 256}, {1, 69, 80}, DType::bfloat16);
    problem.is_causal = true;
    check_accurate(problem);
  }
  SECTION("float16, with a mask of its own dtype") {
    Problem problem = sample_problem({2, 35, 1}, {2, 131, 1}, {2, 131, 33}, DType::float16);
    problem.mask = sample({2, 35, 131}, 4, DType::float16);
    problem.scale = number(-0.75);
    check_accurate(problem);
  }
}

TEST_CASE("Attention's heads may be grouped, and its leading axes broadcast") {
  struct Leading {
    Shape q, k, v;
  };
  const std::vector<Leading> cases = {
      {{}, {}, {}},              // One head, at rank 2.
      {{2, 6}, {2, 2}, {2, 2}},  // Groups of three.
      {{2, 4}, {2}, {1, 1}},     // The batch shares k, and all heads share v.
      {{1}, {2, 3}, {2, 3}},     // All heads share q.
      {{2}, {2}, {3, 2}},        // Only v has a batch, so its members drop the same weights.
      {{}, {}, {2, 3}},          // Only v has heads.
  };
  for (const Leading& leading : cases) {
    Problem problem = usual_problem(leading.q, leading.k, 9, 11);
    problem.v = usual_problem({}, leading.v, 9, 11).v;
    check_accurate(problem);
  }
}

TEST_CASE("Attention's mask may have any shape that broadcasts") {
  Problem problem = usual_problem({2, 2}, {2, 2}, 66, 70);
  for (const Shape& shape : {Shape{2, 1, 1, 70}, Shape{2, 66, 70}, Shape{66, 1}}) {
    problem.mask = sample(shape, 4);
    check_accurate(problem);
  }
}

TEST_CASE("A mask may hide whole blocks with minus infinity or the lowest float") {
  const double fill = GENERATE(-infinity, double{std::numeric_limits<float>::lowest()});
  Problem problem = usual_problem({2}, {1}, 5, 140);
  problem.mask = sample({2, 1, 140}, 4);
  // One head is padded in front and the other behind.
  overwrite(*problem.mask, {fill}, [](auto head, auto key) { return (key < 70) == (head == 0); });
  check_accurate(problem);

  // Every score then rounds to the lowest float, so a query weighs all keys alike.
  overwrite(*problem.mask, {fill}, [](auto head, auto) { return head == 0; });
  CHECK(is_zero(slice(check_accurate(problem)[0], 0, 0)) == std::isinf(fill));
}

TEST_CASE("Large scores do not overflow, wherever the largest lies") {
  Problem problem = usual_problem({1}, {1}, 140, 140);
  overwrite(*problem.mask, {3e38}, std::equal_to<>());
  problem.p = number(0);
  CHECK(mismatch({problem.v}, {check_accurate(problem)[0]}) == no_mismatch);
}

TEST_CASE("A query that sees nothing gives zeros, and zero gradients") {
  Problem problem = usual_problem({}, {}, 70, 70);
  SECTION("by an additive mask") {
    overwrite(*problem.mask, {-infinity}, [](auto query, auto) { return query == 2; });
  }
  SECTION("by a bool mask that hides all that is not in the future") {
    problem = sample_problem({70, 80}, {70, 80}, {70, 1}, DType::float64);
    problem.mask = sample({1, 70}, 4, DType::boolean);
    overwrite(*problem.mask, {.integer = 0}, [](auto, auto key) { return key <= 2; });
    problem.is_causal = true;
  }
  SECTION("in a window of keys that are all in its future") {
    problem.is_causal = true;
    problem.global_shape = {70, 200};
    problem.offset = {0, 66};
  }
  const Arrays results = check_accurate(problem);
  for (const Array& rows : {results[0], results[1], results.back()}) {
    CHECK(is_zero(slice(rows, 0, 2)));
    CHECK_FALSE(is_zero(rows));
  }
}

TEST_CASE("Attention takes any p, and a p and a scale for each head") {
  Problem problem = usual_problem({2, 2}, {2, 1}, 9, 70);
  problem.p = number(0);
  const Arrays undropped = check_accurate(problem);
  problem.p = number(1);
  CHECK(std::ranges::all_of(check_accurate(problem), is_zero));
  problem.train = false;
  CHECK(mismatch(undropped, check_accurate(problem)) == no_mismatch);

  problem.train = true;
  problem.p = filled({2, 2, 1, 1}, {0, 0.5, 1, 0.125});
  problem.scale = filled({2, 1, 1}, {0.5, -0.25});
  check_accurate(problem);
}

TEST_CASE("A p that is a constant of the trace gives what an argument gives") {
  Problem problem = usual_problem({2}, {1}, 9, 11);
  problem.p = number(GENERATE(0.0, 0.25, 1.0));
  const Task task = all_three(problem);
  const auto with_constant = [&](const dj::Values& given) {
    dj::Values x = given;
    x[at::p] = problem.p.elements[0].real;
    return task.function.call(x);
  };
  CHECK(mismatch(results_of(task), results_of({with_constant, {}, task.arguments})) == no_mismatch);
}

TEST_CASE("Attention hides no NaN") {
  Problem problem = usual_problem({2}, {2}, 5, 70);
  problem.p = number(0.9);
  // Puts `value` in one element of an argument, and counts the NaNs in the result. `reached` is the
  // number of the first head's results that depend on that element, even through a dropped weight.
  const auto check = [&](std::size_t argument, double value, std::int64_t reached) {
    Arrays x = problem.arguments();
    x[argument].elements[3].real = value;
    const Arrays results = check_accurate(problem.with(x));
    const auto is_nan = [](const Element& at) { return std::isnan(at.real); };
    CHECK(std::ranges::count_if(results[0].elements, is_nan) == reached);
  };
  check(at::q, NAN, 7);
  check(at::k, NAN, 35);
  check(at::v, NAN, 5);
  check(at::mask, NAN, 7);
  check(at::mask, infinity, 7);

  problem.p = filled({2, 1, 1}, {1.5, 0.5});
  const Array result = results_of(forward(problem))[0];
  CHECK(std::isnan(result.elements.front().real));
  CHECK(std::isfinite(result.elements.back().real));
}

TEST_CASE("Any extent of an attention may be 0") {
  const std::size_t empty = GENERATE(range(0, 6));
  Shape extents = {2, 2, 3, 4, 5, 7};
  extents[empty] = 0;
  const auto [batch, heads, queries, keys, key_size, value_size] =
      std::tie(extents[0], extents[1], extents[2], extents[3], extents[4], extents[5]);
  Problem problem =
      sample_problem({batch, heads, queries, key_size}, {batch, heads, keys, key_size},
                     {batch, heads, keys, value_size});
  problem.mask = sample({batch, heads, queries, keys}, 4);
  // With a key size of 0, the scores are just the mask, so the result is not zero.
  CHECK(is_zero(check_accurate(problem)[0]) == (key_size != 0));
}

TEST_CASE("Attention drops the weights that dropout drops") {
  // With the identity for v, the result is the weights.
  const std::int64_t keys = GENERATE(72, 75);
  test::Numbers identity(keys * keys);
  for (std::int64_t key = 0; key < keys; ++key) identity[key * keys + key] = 1;
  const dj::Key key(5, ~std::uint64_t{0} - 40);
  const dj::Compiled both = generic([](dj::Value with, dj::Value q, dj::Value k, dj::Value v) {
    const dj::Value weights = dj::attention(with, q, k, v, 0.4);
    return std::pair(weights, dj::dropout(with, weights * 0 + 1, 0.4));
  });
  const dj::Tensors results =
      both(key, test::random({2, 2, 67, 3}, 1), test::random({1, keys, 3}, 2),
           test::tensor({keys, keys}, identity));
  CHECK(test::pattern(results[0]) == test::stream(key, 0.4, results[0].size()));
  CHECK(test::pattern(results[0]) == test::pattern(results[1]));
}

TEST_CASE("A window draws from its place in a very long stream") {
  Problem problem = usual_problem({2, 2}, {2, 1}, 9, 70);
  problem.is_causal = true;
  problem.global_shape = {std::int64_t{1} << 30, 5, 1001, 1003};
  problem.offset = {(std::int64_t{1} << 30) - 3, 2, 560, 499};
  check_accurate(problem);
}

}  // namespace reference::attention
