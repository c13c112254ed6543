// Cases of slices and cats that random programs seldom reach: many parts, in-place calls, and bad
// arguments.

#include <numeric>

#include "support/catch.hpp"
#include "support/tensors.hpp"

namespace {

using dj::Value;
using dj::Values;
using test::Numbers;

/// 0, 1, 2 and so on, in row-major order.
dj::Tensor counted(const dj::Shape& shape) {
  Numbers numbers(dj::element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 0);
  return test::tensor(shape, numbers);
}

Numbers on_counted(const dj::Function& function, const dj::Shape& shape) {
  return test::values(test::run(function, {counted(shape)}));
}

}  // namespace

TEST_CASE("A slice has Python's bounds and steps", "[parts]") {
  static constexpr std::int64_t far = std::numeric_limits<std::int64_t>::max();
  const auto slices = [](const Value& x) {
    return dj::cat({slice(x, 0, -2), slice(x, 0, {}, {}, -2), slice(x, 0, -far - 1, far, 3),
                    slice(x, 0, 3, 1), slice(x, 0, 1, {}, far), slice(x, 0, far, -far, -far - 1),
                    slice(x, 0, 3, 0, -1)});
  };
  CHECK(on_counted(slices, {5}) == Numbers{3, 4, 4, 2, 0, 0, 3, 1, 4, 3, 2, 1});
}

TEST_CASE("The gradients of slices add up where they overlap, and are 0 in the gaps", "[parts]") {
  const auto total = [](const Value& x) {
    return sum(slice(x, 0, 1, 4)) + 10 * sum(slice(x, 0, 2, 6)) + 100 * x[3] +
           1000 * sum(slice(x, 0, {}, {}, 4)) +
           sum(slice(x, 0, 7, 2, -2) * dj::arange(10000, 40000, 10000));
  };
  CHECK(on_counted(dj::grad(total), {9}) ==
        Numbers{1000, 1, 11, 30111, 1010, 20010, 0, 10000, 1000});
}

TEST_CASE("A loop over hundreds of slices has the right results and gradient", "[parts]") {
  constexpr std::int64_t steps = 300;
  const auto running_sums = [](const Value& xs) {
    Values sums = {xs[0]};
    for (std::int64_t step = 1; step < steps; ++step) sums.push_back(sums.back() + xs[step]);
    return stack(sums);
  };
  const auto both_ways = [&](const Value& xs) {
    const dj::Vjp forward = dj::vjp(running_sums, xs);
    return std::pair(forward.outputs[0], forward.pullback(1.0));
  };
  const dj::Tensors results = test::run(both_ways, {test::full({steps, 1}, 1)});
  Numbers expected(steps);
  std::iota(expected.begin(), expected.end(), 1);
  CHECK(test::values(results[0]) == expected);
  CHECK(test::values(results[1]) == Numbers(expected.rbegin(), expected.rend()));
}

TEST_CASE("Work on a cat gives the same through every view of it", "[parts]") {
  const auto views = [](const Value& x) {
    const Value both = dj::cat({slice(x, 1, 4), -x, slice(x, 1, 0, 4)}, 1) + 1;
    return Values{flip(both, 1),
                  slice(both, 1, 1, {}, 5),
                  slice(both, 1, 9, 0, -4),
                  transpose(both, 0, 1)[7],
                  reshape(both, {2, 6, 2}) * 2,
                  reshape(both, {2, 4, 3}) * 2,
                  sum(both, 0),
                  pack_mask(dj::cat({both, x}, 1) > 0),
                  dj::cat({pack_mask(x > 2), pack_mask(x < 9)}, 1)};
  };
  const dj::Tensors fused = test::run(views, {counted({2, 6})});
  const dj::Tensors stored = test::run(views, {counted({2, 6})}, {.fuse = false});
  CHECK(test::values(fused[1]) == Numbers{6, -3, 4, 12, -9, 10});
  for (std::size_t which = 0; which < fused.size(); ++which) {
    CAPTURE(which);
    CHECK(test::values(fused[which]) == test::values(stored[which]));
  }
}

TEST_CASE("Long rows are read and written backwards and at every other element", "[parts]") {
  const dj::DType dtype = GENERATE(dj::DType::uint8, dj::DType::float32, dj::DType::float64);
  constexpr std::int64_t width = 150;
  Numbers row(width);
  std::iota(row.begin(), row.end(), 0);
  const auto swap_pairs_and_flip = [](const Value& x) {
    return std::pair(reshape(dj::stack({slice(x, 0, 1, {}, 2), slice(x, 0, 0, {}, 2)}, 1), {width}),
                     flip(x, 0));
  };
  const dj::Tensors results = test::run(swap_pairs_and_flip, {test::tensor({width}, row, dtype)});
  const dj::Tensor backwards = test::full({width}, 0, dtype);
  test::runtime()
      .jit([](const Value& x) { return x; })
      .into(test::view(backwards, width - 1, {width}, {-1}), results[1]);

  CHECK(test::values(backwards) == row);
  CHECK(test::values(results[1]) == Numbers(row.rbegin(), row.rend()));
  for (std::size_t even = 0; even < row.size(); even += 2) std::swap(row[even], row[even + 1]);
  CHECK(test::values(results[0]) == row);
}

TEST_CASE("An output may be the argument whose parts it moves", "[parts]") {
  const std::int64_t cut = GENERATE(100, 70);
  const auto rolled = [=](const Value& x) {
    return dj::cat({slice(x, 1, cut), slice(x, 1, 0, cut)}, 1) + x;
  };
  const auto reversed = [](const Value& x) { return flip(x, 1); };
  for (const dj::Function& function : {dj::Function(rolled), dj::Function(reversed)}) {
    const dj::Tensor x = counted({3, 200});
    const Numbers expected = test::values(test::run(function, {x}));
    test::runtime().jit(function).into(x, x);
    CHECK(test::values(x) == expected);
  }
}

TEST_CASE("A scalar has an axis 0 and -1 to reduce", "[parts]") {
  const auto reductions = [](const Value& x) {
    const Value v = x[3];
    return dj::stack({sum(v, 0), mean(v, -1, true), max(v, 0), min(v, -1), logsumexp(v, 0),
                      any(v, 0), var(v, 0, 0)});
  };
  CHECK(on_counted(reductions, {4}) == Numbers{3, 3, 3, 3, 3, 1, 0});
  CHECK_THROWS_WITH(on_counted([](const Value& x) { return sum(x[0], 1); }, {4}),
                    "sum: axis 1 is out of range for rank 0");
}

TEST_CASE("The parts and arange name what is wrong with their arguments", "[parts]") {
  const auto refuses = [](const dj::Function& function, const std::string& message) {
    CHECK_THROWS_WITH(on_counted(function, {2, 3}), message);
  };
  refuses([](Value x) { return slice(x, 0, 0, 1, 0); }, "slice: step must not be 0");
  refuses([](Value x) { return narrow(x, 1, 2, 2); },
          "narrow: start 2 and length 2 do not fit axis 1 of shape [2, 3]");
  refuses([](Value x) { return chunk(x, 0); }, "chunk: chunks must be positive, got 0");
  refuses([](Value x) { return flip(x, {1, -1}); }, "flip: dim [1, -1] names axis 1 twice");
  refuses([](Value x) { return unsqueeze(x, 3); }, "unsqueeze: axis 3 is out of range for rank 3");
  refuses([](Value) { return dj::cat({}); }, "cat: it needs at least one value");
  refuses([](Value x) { return dj::cat({x, x[0]}); },
          "cat: value 1 has shape [3], which does not join [2, 3] along axis 0");
  refuses([](Value x) { return dj::cat({sum(x), sum(x)}); },
          "cat: a value of rank 0 has no axis to join along: use stack");
  refuses([](Value x) { return dj::stack({x, x[0]}); },
          "stack: value 1 has shape [3], but value 0 has [2, 3]");
  refuses([](Value) { return dj::arange(0, 5, -1); },
          "arange: a step of -1 does not lead from 0 to 5");
  refuses([](Value x) { return dj::arange(sum(x)); },
          "arange: end must be a number that is fixed in the trace, got a traced float32 []");
}
