#include "support/catch.hpp"
#include "support/tensors.hpp"

using dj::Recording;
using dj::Value;

TEST_CASE("A recording replays what the function did when it was made") {
  double factor = 2;
  const dj::Function scale = [&](const Value& x, const Value& /*unused*/) { return x * factor; };
  std::optional<Recording> recording;
  const dj::Tensor x = test::tensor({2}, {1, 2});
  test::run(
      [&](const Value& v) { return recording.emplace(scale, dj::Values{v, v}).replay({v, v}); },
      {x});
  CHECK(recording->is_like(recording->retrace(scale)));

  factor = 3;
  CHECK(!recording->is_like(recording->retrace(scale)));
  const dj::Function replay = [&](const Value& v) { return recording->replay({v, v}); };
  CHECK(test::values(test::run(replay, {x})) == test::Numbers{2, 4});
  CHECK(test::values(test::run(dj::vmap(replay), {test::tensor({1, 2}, {5, 6})})) ==
        test::Numbers{10, 12});
  CHECK_THROWS_WITH(test::run(replay, {1.0}),
                    "a function that was traced for (float32 [2], float32 [2]) got (float64 "
                    "number, float64 number)");

  CHECK(recording->depends_on(0));
  CHECK(!recording->depends_on(1));
  CHECK_THROWS_WITH(recording->depends_on(2),
                    "depends_on: argument 2 is out of range for 2 arguments");
}

TEST_CASE("A recording cannot capture a value of the trace around it") {
  const auto outer = [](const Value& x) {
    return Recording([&](const Value& v) { return v + x; }, {x}).replay({x});
  };
  CHECK_THROWS_WITH(test::run(outer, {test::full({2}, 1)}),
                    ContainsSubstring("outside the function that was traced"));
}
