// How the planner treats slices and cats.

#include <set>

#include "compiler/planned.hpp"
#include "support/catch.hpp"

namespace {

namespace jit = dropjit::jit;
namespace because = jit::because;
using dj::Value;
using dj::Values;
using test::Planned;
using test::shaped;

/// The gradient of `function` with respect to its first argument. It takes the cotangent last.
dj::Function backward_of(const dj::Function& function) {
  return [=](Values all) {
    const Value cotangent = all.back();
    all.pop_back();
    const auto of_first = [&](const Value& x) {
      Values varied = all;
      varied[0] = x;
      return function.call(varied);
    };
    return dj::vjp(of_first, all[0]).pullback(cotangent);
  };
}

void check_one_pass(const Planned& planned, std::size_t stores) {
  REQUIRE(planned.kernels() == 1);
  CHECK(planned.details().plan.workspace_bytes == 0);
  CHECK(planned.fusion(0).stores.size() == stores);
}

Value halves_swapped(const Value& x) {
  const Values halves = chunk(x, 2, -1);
  return dj::cat({-halves[1], halves[0]}, -1);
}

}  // namespace

TEST_CASE("SwiGLU with dropout is one kernel forward and one backward") {
  const auto swiglu = [](const Value& x, const Value& key) {
    const Values halves = chunk(x, 2, -1);
    return dropout(key, silu(halves[0]) * halves[1], 0.1);
  };
  const dj::Tensor x = shaped({8, 512, 2048});
  check_one_pass(Planned(swiglu, {x, dj::key(1)}), 1);
  check_one_pass(Planned(backward_of(swiglu), {x, dj::key(1), shaped({8, 512, 1024})}), 2);
}

TEST_CASE("So is a rotary embedding, of halves or of pairs") {
  const auto of_halves = [](const Value& x, const Value& cos, const Value& sin) {
    return x * cos + halves_swapped(x) * sin;
  };
  const auto of_pairs = [](const Value& x, const Value& cos, const Value& sin) {
    const Value even = slice(x, -1, 0, {}, 2);
    const Value odd = slice(x, -1, 1, {}, 2);
    return reshape(dj::stack({even * cos - odd * sin, even * sin + odd * cos}, -1), x.shape());
  };
  const dj::Tensor x = shaped({8, 16, 512, 128});
  const auto [rotary, width] =
      GENERATE_COPY(std::pair(dj::Function(of_halves), 128), std::pair(dj::Function(of_pairs), 64));
  const dj::Tensor table = shaped({512, width});
  check_one_pass(Planned(rotary, {x, table, table}), 2);
  check_one_pass(Planned(backward_of(rotary), {x, table, table, x}), 2);
}

TEST_CASE("Work that follows an interleaving shares its kernel") {
  const auto rotary = [](const Value& x, const Value& cos, const Value& sin) {
    const Value turned =
        reshape(dj::stack({-slice(x, -1, 1, {}, 2), slice(x, -1, 0, {}, 2)}, -1), x.shape());
    return to(x * cos + turned * sin, dj::DType::float32);
  };
  const dj::Tensor x = shaped({8, 16, 512, 128});
  const dj::Tensor table = shaped({512, 128});
  check_one_pass(Planned(rotary, {x, table, table}), 2);
  check_one_pass(Planned(backward_of(rotary), {x, table, table, x}), 2);
}

TEST_CASE("Interleaved values that meet a draw are stored once") {
  const auto block = [](const Value& key, const Value& x) {
    const Value both = reshape(dj::stack({x, -x}, -1), {64, 128});
    Value total = dropout(key, both, 0.1);
    for (const int factor : {2, 3, 4}) total = total + both * factor;
    return total;
  };
  CHECK(Planned(block, {dj::key(1), shaped({64, 64})}).reasons() ==
        std::vector{because::merges_axes});
}

TEST_CASE("The gradient of a slice needs no workspace, whatever its step") {
  const std::int64_t step = GENERATE(2, 3, -7, 999);
  const auto every = [=](const Value& x) { return sum(slice(x, 1, {}, {}, step) * 2); };
  CHECK(Planned(dj::grad(every), {shaped({512, 1001})}).reasons().empty());
}

TEST_CASE("A cat is stored only if its users need it so") {
  const auto reasons = [](const dj::Function& function) {
    return Planned(function, {shaped({32, 12})}).reasons();
  };
  using Reasons = std::vector<jit::Reason>;
  CHECK(reasons([](Value x) { return sum(halves_swapped(x) * 2, 0); }).empty());
  CHECK(reasons([](Value x) { return reshape(halves_swapped(x), {32, 4, 3}) * 2; }).empty());
  CHECK(reasons([](Value x) { return dj::cat({softmax(x), layer_norm(x)}); }).empty());
  CHECK(reasons([](Value x) { return softmax(halves_swapped(x) * 2); }) ==
        Reasons{because::needed_whole});
  CHECK(reasons([](Value x) { return dj::cat({softmax(x), x}) * 2; }) ==
        Reasons{because::parts_have_rows});
  CHECK(reasons([](Value x) { return dj::cat(Values(9, x)) * 2; }) == Reasons{because::many_parts});
  CHECK(reasons([](Value x) { return reshape(halves_swapped(x), {32, 3, 4}) * 2; }) ==
        Reasons{because::splits_parts});
}

TEST_CASE("The gradient of a loop grows with its steps, which share their kernels") {
  const auto loop = [](const Value& xs) {
    Value state = xs[0];
    for (std::int64_t step = 1; step < xs.shape()[0]; ++step)
      state = tanh(state + slice(xs, 0, step)[0]);
    return sum(state);
  };
  const std::int64_t steps = GENERATE(500, 1000);
  const Planned planned(dj::grad(loop), {shaped({steps, 64})});
  std::int64_t touched = 0;
  std::set<jit::Fingerprint> distinct;
  for (std::size_t step = 0; step < planned.kernels(); ++step) {
    const jit::Fusion& fusion = planned.fusion(step);
    touched += std::ssize(fusion.nodes) * element_count(fusion.domain.shape);
    distinct.insert(planned.planner().fingerprint(step));
  }
  CHECK(touched < 40 * steps * 64);
  CHECK(distinct.size() < 20);
}

TEST_CASE("A list that grows by cat is not written part by part into each later one") {
  constexpr std::size_t steps = 200;
  const Planned planned(
      [](const Value& x) {
        Value list = x;
        Value total = 0;
        for (std::size_t step = 0; step < steps; ++step) {
          list = dj::cat({list, x});
          total = total + sum(list, 0);
        }
        return total;
      },
      {shaped({1, 8})});
  std::size_t stores = 0;
  for (std::size_t step = 0; step < planned.kernels(); ++step)
    stores += planned.fusion(step).stores.size();
  CHECK(stores < 15 * steps);
}

TEST_CASE("Costly work is stored if a broadcast repeats it often") {
  const auto turn = [](const Value& x, const Value& angles) { return x * sin(angles * 2); };
  CHECK(Planned(turn, {shaped({64, 512, 64}), shaped({512, 64})}).reasons() ==
        std::vector{because::costly_and_repeated});
  const auto by_first_row = [](const Value& x, const Value& angles) { return x * sin(angles)[0]; };
  CHECK(Planned(by_first_row, {shaped({4096, 64}), shaped({1000, 64})})
            .details()
            .plan.workspace_bytes == 256);
  CHECK(Planned(turn, {shaped({4, 16, 64}), shaped({16, 64})}).kernels() == 1);
  CHECK(Planned(turn, {shaped({64, 512, 64}), shaped({64, 512, 1})}).kernels() == 1);
}
