#include "support/catch.hpp"
#include "support/tensors.hpp"

namespace {

dj::Function sum_along(dj::IntegerSettings axes) {
  return [axes = dj::Axes(axes)](const dj::Value& x) { return sum(x, axes); };
}

}  // namespace

TEST_CASE("Each list of settings is traced once") {
  const dj::Runtime runtime;
  const dj::Configurable summed = runtime.jit_configurable(sum_along);
  const dj::Tensor x = test::tensor({2, 2}, {1, 2, 3, 4});
  for (int round = 0; round < 2; ++round) {
    CHECK(test::values(summed.call({0}, {x})) == test::Numbers{4, 6});
    CHECK(test::values(summed.call({1}, {x})) == test::Numbers{3, 7});
    CHECK(test::values(summed.call({0, 1}, {x})) == test::Numbers{10});
    CHECK(test::values(summed.call({}, {x})) == test::values(x));
  }
  CHECK(runtime.stats().traces == 4);

  const dj::Tensor y = test::full({2}, 0);
  summed.prepare({-1}, {x}, {y});
  CHECK(test::values(y) == test::Numbers{0, 0});
  summed.call_into({-1}, {y}, {x});
  CHECK(test::values(y) == test::Numbers{3, 7});
  CHECK(runtime.stats().traces == 5);
}

TEST_CASE("Too many settings are refused") {
  const dj::Configurable summed = test::runtime().jit_configurable(sum_along, {.name = "summed"});
  CHECK_THROWS_WITH(summed.call(std::vector<std::int64_t>(65), {1.0}),
                    "summed: 65 settings are past the limit of 64");
}
