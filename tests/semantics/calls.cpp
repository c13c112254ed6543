// What a call accepts, and what it refuses before anything is written.

#include <cmath>

#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

using dj::DType;
using dj::unbatched;
using dj::Value;
using test::Numbers;

Value dropped(Value key, Value x, Value p) { return dj::dropout(key, x, p); }

/// The message of the `Exception` that `work` throws.
template <class Exception = dj::ValueError>
std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const Exception& error) {
    return error.what();
  }
  return "nothing was thrown";
}

template <class Exception = dj::ValueError>
std::string refusal(const dj::Function& function, dj::Arguments arguments) {
  return refusal<Exception>([&] { test::run(function, arguments); });
}

}  // namespace

TEST_CASE("a bad p is refused, on every call and whether or not it is used", "[errors]") {
  const dj::Tensor x = test::full({4}, 1);
  const dj::Tensor y = test::full({4}, 7);
  const dj::Compiled compiled = test::runtime().jit(dropped);
  compiled.prepare({dj::key(1), x, 0.5}, y);
  for (const auto& [bad, spelled] :
       {std::pair(1.5, "1.5"), {-1e-9, "-1e-09"}, {std::nan(""), "nan"}}) {
    const double p = bad;
    const std::string message = std::string("dropout: p must be between 0 and 1, got ") + spelled;
    CHECK(refusal([&] { compiled.into(y, dj::key(1), x, p); }) == message);
    CHECK(refusal([=](Value k, Value v) { return dj::dropout(k, v, p); }, {dj::key(1), x}) ==
          message);
    const auto unused = [](Value k, Value v, Value q) { return dj::dropout(k, v, q, false); };
    CHECK(refusal(dj::vmap(unused, {.in_dims = {unbatched, 0, unbatched}}), {dj::key(1), x, p}) ==
          message);
  }
  CHECK(refusal(dropped, {dj::key(1), x, 2}) == "dropout: p must be between 0 and 1, got 2");
  CHECK(test::values(y) == Numbers(4, 7));
}

TEST_CASE("vmap names the argument that does not fit", "[errors]") {
  const auto add = [](Value a, Value b) { return a + b; };
  const dj::Tensor a = test::full({32, 2}, 1);
  const dj::Tensor b = test::full({16, 2}, 1);
  CHECK(refusal(dj::vmap(add), {a, b}) ==
        "vmap: batch sizes differ: argument 0 has 32 along axis 0, argument 1 has 16 along axis 0");
  CHECK(refusal(dj::vmap(add, {.batch_size = 3}), {a, a}) ==
        "vmap: batch sizes differ: batch_size is 3, argument 0 has 32 along axis 0");
  CHECK(refusal(dj::vmap(add, {.in_dims = {0, -3}}), {a, a}) ==
        "vmap: in_dims of argument 1: axis -3 is out of range for rank 2");
  CHECK(refusal(dj::vmap(add, {.out_dims = 2}), {a, a}) ==
        "vmap: out_dims of result 0: axis 2 is out of range for rank 2");
  CHECK(refusal(dj::vmap(add, {.in_dims = {0}}), {a, a}) ==
        "vmap: in_dims has 1 entries, but there are 2 arguments");
  CHECK(refusal(dj::vmap(add, {.out_dims = {unbatched}}), {a, a}) ==
        "vmap: result 0 differs between members, but out_dims marks it unbatched");
  CHECK(refusal(dj::vmap(add, {.in_dims = {unbatched, unbatched}}), {a, a}) ==
        "vmap: no argument is batched, so batch_size must be given");
  CHECK_THAT(refusal(dj::vmap(dropped), {dj::key(1), a, 0.5}),
             ContainsSubstring("argument 0 is a single key"));
}

TEST_CASE("operations name the operand that does not fit", "[errors]") {
  const dj::Tensor x = test::full({2, 3}, 1);
  const auto of = [&](const dj::Function& function) { return refusal(function, {dj::key(1), x}); };
  const auto type_of = [&](const dj::Function& function) {
    return refusal<dj::TypeError>(function, {dj::key(1), x});
  };
  CHECK(of([](Value, Value v) { return dj::sum(v, 2); }) ==
        "sum: axis 2 is out of range for rank 2");
  CHECK(of([](Value, Value v) { return v + dj::sum(v, 1); }) ==
        "add: shapes [2, 3] and [2] do not broadcast");
  CHECK(of([](Value k, Value v) { return dj::dropout2d(k, v, 0.5); }) ==
        "dropout2d: x must have rank 3 or 4, got shape [2, 3]");
  CHECK(of([](Value k, Value v) { return dj::feature_dropout(k, v[0], 0.5); }) ==
        "feature_dropout: x must have rank 2 or more, got shape [3]");
  CHECK(of([](Value k, Value v) { return dj::dropout(k, v, 0.5, {.mask_shape = {{2}}}); }) ==
        "dropout: mask_shape [2] does not broadcast to [2, 3]");
  CHECK(of([](Value k, Value v) {
          return dj::dropout(k, v, 0.5, {.global_shape = {{4, 4}}, .offset = {{0, 2}}});
        }) ==
        "dropout: x of shape [2, 3] at offset [0, 2] does not lie inside global_shape [4, 4]");
  CHECK_THAT(of([](Value k, Value v) { return dj::dropout(dj::split(k, 2), v, 0.5); }),
             ContainsSubstring("key must be one key, got an array of shape [2]"));
  CHECK(of([](Value, Value v) { return dj::vjp([](Value u) { return u; }, v).pullback(v[0]); }) ==
        "pullback: cotangent 0 must be float32 [2, 3], got float32 [3]");
  CHECK(type_of([](Value k, Value v) { return dj::dropout(v, k, 0.5); }) ==
        "dropout: key must be a key, got float32 [2, 3]");
  CHECK(type_of([](Value k, Value v) { return dj::dropout(k, dj::to(v, DType::int32), 0.5); }) ==
        "dropout: x must be floating-point, got int32");
  CHECK(type_of([](Value k, Value v) { return k + v; }) == "add: expected a number, got a key");
  CHECK(type_of(dj::grad([](Value, Value v) { return v; }, 1)) ==
        "grad: the function must return a floating-point scalar, got float32 [2, 3]");
  CHECK(type_of(dropped) == "the function takes 3 arguments, got 2");
}

TEST_CASE("a value is of no use outside its trace", "[errors]") {
  Value escaped;
  const dj::Tensor x = test::full({2}, 1);
  test::runtime().jit([&](Value v) { return escaped = v; }).result_types({x});
  CHECK_THAT(refusal([&](Value v) { return v + escaped; }, {x}),
             ContainsSubstring("outside the function"));
  CHECK_THAT(refusal([&] { dj::exp(escaped); }), ContainsSubstring("only inside a function"));
  CHECK_THAT(refusal([](Value v) { return v + Value(); }, {x}),
             ContainsSubstring("default-constructed"));
}

TEST_CASE("a bad output is refused before any is written", "[errors]") {
  const dj::Tensor memory = test::full({24}, 7);
  const dj::Tensor good = test::full({2, 3}, 7);
  const dj::Tensor x = test::view(memory, 0, {2, 3}, {3, 1});
  const dj::Compiled both =
      test::runtime().jit([](Value v) { return std::pair(v + 1, v + 2); }, {.name = "both"});
  const auto into = [&](const dj::Tensor& second) {
    return [&, second] { both.into({good, second}, x); };
  };

  CHECK(refusal(into(test::full({3, 2}, 0))) ==
        "both: output 1 must have shape [2, 3], got [3, 2]");
  CHECK(refusal<dj::TypeError>(into(test::full({2, 3}, 0, DType::float64))) ==
        "both: output 1 must have dtype float32, got float64");
  CHECK(refusal<dj::TypeError>([&] { both.into(good, x); }) ==
        "both: the function has 2 results, got 1 outputs");
  CHECK(refusal(into(good)) == "both: output 1 overlaps output 0");
  for (const dj::Tensor& shifted :
       {test::view(memory, 5, {2, 3}, {3, 1}), test::view(memory, 0, {2, 3}, {1, 2})}) {
    CHECK_THAT(refusal(into(shifted)), ContainsSubstring("output 1 partly overlaps argument 0"));
  }
  for (const dj::Strides& strides : {dj::Strides{0, 1}, {2, 1}, {4, -2}}) {
    CHECK_THAT(refusal(into(test::view(memory, 12, {2, 3}, strides))),
               ContainsSubstring("output 1 overlaps itself"));
  }
  const dj::Tensor frozen(memory.data<float>() + 12, {2, 3},
                          {.device = test::device(), .read_only = true});
  CHECK(refusal(into(frozen)) == "both: output 1 is read-only");
  CHECK(test::values(good) == Numbers(6, 7));
  CHECK(test::values(memory) == Numbers(24, 7));
}

TEST_CASE("views that interleave but share no element are accepted", "[calls]") {
  const dj::Tensor memory = test::tensor({2, 4}, {1, 2, 0, 0, 3, 4, 0, 0});
  const dj::Compiled negate = test::runtime().jit([](Value v) { return -v; });
  negate.into(test::view(memory, 2, {2, 2}, {4, 1}), test::view(memory, 0, {2, 2}, {4, 1}));
  CHECK(test::values(memory) == Numbers{1, 2, -1, -2, 3, 4, -3, -4});
  negate.into(test::view(memory, 0, {2, 3}, {3, 2}), test::full({2, 3}, -9));
  CHECK(test::values(memory) == Numbers{9, 2, 9, 9, 9, 9, -3, 9});
}

TEST_CASE("an output may be an input, however the program reads it", "[calls][core]") {
  const std::vector<dj::Function> programs = {
      [](Value x) { return dj::dropout(dj::key(1), x, 0.5); },
      [](Value x) { return x + dj::permute(x, {1, 0}); },
      [](Value x) { return x - x[0]; },
      [](Value x) { return x - dj::mean(x, 0); },
      [](Value x) { return std::pair(x * 2, dj::sum(x + dj::sum(x), 1)); },
  };
  for (const dj::Function& program : programs) {
    const dj::Tensor x = test::random({40, 40}, 1);
    const dj::Tensors expected = test::run(program, {x});
    dj::Tensors outputs = {x};
    if (expected.size() == 2) outputs.push_back(test::full({40}, 0));
    test::runtime().jit(program).into(outputs, x);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      CHECK((test::bits(outputs[i]) == test::bits(expected[i])));
  }
}

TEST_CASE("ranks 0 to 12, empty tensors and batches of 0 or 1 work", "[calls]") {
  const dj::Function batched =
      dj::vmap(dropped, {{unbatched, 0, unbatched}, 0, dj::Randomness::different});
  const dj::Shape rank_12 = {1, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 3};
  for (const dj::Shape& shape : {dj::Shape{}, {0}, {3, 0, 2}, rank_12}) {
    const dj::Tensor y = test::run(dropped, {dj::key(2), test::full(shape, 1), 0.5});
    CHECK(y.shape() == shape);
    CHECK(test::pattern(y) == test::stream(dj::key(2), 0.5, y.size()));
  }
  for (const dj::Shape& shape : {dj::Shape{0, 5}, {1}, {1, 5}, rank_12}) {
    const dj::Tensor y = test::run(batched, {dj::key(2), test::full(shape, 1), 0.5});
    CHECK(y.shape() == shape);
    CHECK(test::pattern(y) == test::stream(test::folded(dj::key(2), 0), 0.5, y.size()));
  }
  CHECK(test::values(test::run([](Value x) { return dj::sum(x, 0); }, {test::full({0, 2}, 1)})) ==
        Numbers{0, 0});
}

TEST_CASE("what is past a limit is refused with the cause", "[errors]") {
  float number = 0;
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  const auto view = [&](const dj::Shape& shape, std::optional<dj::Strides> strides = {}) {
    return refusal([&] { const dj::Tensor tensor(&number, shape, {.strides = strides}); });
  };
  CHECK(view(std::vector<std::int64_t>(13, 1)) == "tensor: rank 13 is past the limit of 12");
  CHECK(view({2, -1}) == "shape [2, -1] has a negative extent");
  CHECK(view({2, 2}, dj::Strides{1}) == "tensor: strides [1] do not match shape [2, 2]");
  CHECK_THAT(view({huge, huge}), ContainsSubstring("overflows"));
  CHECK_THAT(view({huge}, dj::Strides{huge}), ContainsSubstring("overflows"));
  CHECK_THAT(refusal([] { dj::Tensor::empty(DType::uint64, {3}); }),
             ContainsSubstring("last extent is 2"));
  CHECK_THAT(refusal([] { dj::Tensor(nullptr, DType::int8, {3}); }),
             ContainsSubstring("data is null"));

  const dj::Tensor x = test::full(std::vector<std::int64_t>(12, 1), 1);
  const auto same = [](Value v) { return v; };
  CHECK_THAT(refusal(dj::vmap(same, {.in_dims = {unbatched}, .batch_size = 2}), {x}),
             ContainsSubstring("rank 13 is past the limit of 12"));
  CHECK_THAT(refusal([](Value v) { return dj::broadcast_to(dj::sum(v), {huge, huge >> 18}); }, {x}),
             ContainsSubstring("overflows"));
  const auto endless = [](Value v) {
    for (int i = 0; i < 30'000; ++i) v = -v;
    return v;
  };
  CHECK_THAT(refusal(endless, {x}), ContainsSubstring("past the limit of 20000 nodes"));
  CHECK_THAT(
      refusal([](const dj::Values& all) { return all[0]; }, std::vector<dj::Argument>(65, 1.0)),
      ContainsSubstring("65 arguments"));
}
