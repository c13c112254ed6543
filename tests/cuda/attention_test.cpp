// Tests of attention that are particular to CUDA. tests/attention/values_test.cpp also runs on it.

#include "attention/plan.hpp"
#include "attention/task.hpp"
#include "support/catch.hpp"

namespace reference::attention {

TEST_CASE("Attention's tensor cores are right, and give the same bits in any layout",
          "[cuda][sample]") {
  const auto [dtype, size] =
      GENERATE(std::pair(DType::bfloat16, 64), std::pair(DType::float16, 128));
  Problem problem = sample_problem({2, 70, size}, {1, 75, size}, {1, 75, size}, dtype);
  problem.is_causal = size == 64;
  // With head size 128 and a mask, the kernel takes the fewest queries at a time.
  if (size == 128) problem.mask = sample({1, 70, 75}, 4, DType::boolean);
  INFO(problem.describe());
  Random random(size);
  for (const Task& task : {forward(problem), backward(problem, problem.inputs())}) {
    const Arrays results = results_of(task);
    CHECK(inaccuracy(task, results) == no_mismatch);
    const Placement strided(task.arguments, &random);
    INFO(strided.describe());
    CHECK(mismatch(results, strided.call(generic(task.function))) == no_mismatch);
  }
}

TEST_CASE("Attention's multiply-adds are right, with a mask and in a window", "[cuda][sample]") {
  Problem problem = usual_problem({4}, {2}, 67, 70);
  // With this offset, the causal mask hides every key from the first query.
  problem.is_causal = true;
  problem.global_shape = {4, 90, 131};
  problem.offset = {0, 2, 3};
  const Task task = all_three(problem);
  const Arrays results = results_of(task);
  CHECK(inaccuracy(task, results) == no_mismatch);

  const dj::Compiled specialised =
      one_thread().jit(task.function, {.specialize = dj::Specialize::always});
  CHECK(mismatch(results, Placement(task.arguments).call(specialised)) == no_mismatch);
}

TEST_CASE("Grouped heads have their gradients at the highest rank", "[cuda]") {
  const Problem problem = usual_problem({2, 1, 1, 1, 1, 1, 1, 1, 1, 2}, {1}, 3, 4);
  const Task task = backward(problem, {at::k, at::v});
  CHECK(inaccuracy(task, results_of(task)) == no_mismatch);
}

TEST_CASE("Attention on a GPU holds no scores, forward or backward", "[cuda]") {
  constexpr std::int64_t length = 16384;
  const dj::Tensor x(reinterpret_cast<void*>(4096), DType::bfloat16, {length, 64},
                     {.device = dj::Device::cuda()});
  const Problem problem = sample_problem({1, 1}, {1, 1}, {1, 1});
  for (const Task& task : {forward(problem), backward(problem, problem.inputs())}) {
    std::vector<dj::Argument> arguments = {dj::key(1), x, x, x, 0.0, 0.0, 0.1};
    arguments.resize(task.arguments.size(), x);
    // The workspace holds at most a few numbers for each query. The scores would take 1 GiB.
    CHECK(number_after(one_thread().jit(task.function).explain(arguments), " runs ", "with ") <
          16 * length);
  }
}

}  // namespace reference::attention
