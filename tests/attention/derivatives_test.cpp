// Derivatives with respect to some of the inputs, or to `scale` and `p`, and second derivatives.

#include "attention/task.hpp"
#include "support/catch.hpp"

namespace reference::attention {
namespace {

/// A problem small enough to take a finite difference for each element. The causal mask hides every
/// key from its first query.
Problem smooth_problem() {
  Problem problem = sample_problem({4, 3, 2}, {2, 5, 2}, {2, 5, 3}, DType::float64);
  problem.mask = sample({4, 3, 5}, 4, DType::float64);
  problem.is_causal = true;
  problem.global_shape = {4, 9, 11};
  problem.offset = {0, 2, 3};
  return problem;
}

void check_differences(const Task& task) {
  const Arrays results = results_of(task);
  CHECK(inaccuracy(task, results, 1e-7) == no_mismatch);
}

}  // namespace

TEST_CASE("The tests' own derivatives of attention match differences of its result") {
  const Problem problem = smooth_problem();
  const Positions by = problem.inputs();
  for (const auto& [by_formula, by_differences] :
       {std::pair(backward(problem, by), pulled(forward(problem), by)),
        std::pair(tangent(problem, by), pushed(forward(problem), by))}) {
    const Arrays results = by_formula.exact(by_formula.arguments);
    CHECK(magnitude(results[0]) > 1);
    CHECK(inaccuracy(by_differences, results, 1e-7) == no_mismatch);
  }
}

TEST_CASE("Attention differentiates by any of its inputs alone") {
  Problem problem = usual_problem({2}, {1}, 67, 70);
  problem.is_causal = true;
  for (const Task& task : {backward(problem, {at::q}), backward(problem, {at::k, at::mask}),
                           backward(problem, {at::v}), tangent(problem, {at::q, at::mask}),
                           tangent(problem, {at::k}), tangent(problem, {at::v})}) {
    CHECK(inaccuracy(task, results_of(task)) == no_mismatch);
  }
}

TEST_CASE("Attention's second derivatives match differences") {
  const Problem problem = smooth_problem();
  const Positions inputs = problem.inputs();
  // The cotangent, or the tangent of q, varies too.
  const Positions by = {at::q, at::k, at::v, at::mask, at::count};
  SECTION("jvp of vjp") { check_differences(pushed(backward(problem, inputs), by)); }
  SECTION("vjp of vjp") { check_differences(pulled(backward(problem, inputs), by)); }
  SECTION("vjp of jvp") { check_differences(pulled(tangent(problem, inputs), by)); }
}

TEST_CASE("Attention's derivatives by scale and p match differences") {
  Problem problem = smooth_problem();
  problem.scale = number(0.6);
  SECTION("as numbers") {}
  SECTION("as tensors") {
    problem.scale = sample({4, 1, 1}, 5, DType::float64);
    problem.p = filled({4, 1, 1}, {0.1, 0.2, 0.3, 0.4}, DType::float64);
  }
  const Positions by = {at::q, at::scale, at::p};
  check_differences(pulled(forward(problem), by));
  check_differences(pushed(forward(problem), by));
}

}  // namespace reference::attention
