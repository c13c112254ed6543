// Attention gives the same bits for any thread count, specialisation and instruction set.

#include <dropjit/cache.hpp>

#include <algorithm>
#include <thread>

#include "attention/plan.hpp"
#include "attention/task.hpp"
#include "cpu/levels.hpp"
#include "support/catch.hpp"

namespace reference::attention {
namespace {

/// A runtime with its own `parallel_for`, which records the most tasks in any one launch.
dj::Runtime with_threads(int threads, int& most_tasks) {
  const auto on_threads = [&most_tasks](int count, const std::function<void(int)>& task) {
    most_tasks = std::max(most_tasks, count);
    std::vector<std::jthread> started;
    started.reserve(count);
    for (int index = 0; index < count; ++index) started.emplace_back(task, index);
  };
  return dj::Runtime({.threads = threads, .parallel_for = on_threads});
}

std::string explanation(const Task& task, const dj::Runtime& runtime) {
  return generic(task.function, runtime).explain(Placement(task.arguments).arguments());
}

}  // namespace

TEST_CASE("Threads change no bit of attention, whichever way backward is split") {
  Problem problem = usual_problem({4}, {2}, 135, 267);
  problem.is_causal = GENERATE(false, true);
  problem.global_shape = {4, 300, 300};
  problem.offset = {0, 70, 3};
  const Task task = all_three(problem);
  const Arrays expected = results_of(task);
  CHECK(inaccuracy(task, expected) == no_mismatch);
  CHECK_THAT(explanation(task, one_thread()), ContainsSubstring("attention_backward_by_groups"));

  for (const int threads : {2, 3, 8}) {
    CAPTURE(problem.is_causal, threads);
    int most_tasks = 0;
    const dj::Runtime runtime = with_threads(threads, most_tasks);
    CHECK(mismatch(expected, results_of(task, runtime)) == no_mismatch);
    CHECK(most_tasks == threads);
    const auto is_split = ContainsSubstring("attention_backward_by_queries");
    const std::string text = explanation(task, runtime);
    if (threads == 2) {
      CHECK_THAT(text, ContainsSubstring("attention_backward_by_groups") && !is_split);
    } else {
      CHECK_THAT(text, is_split && ContainsSubstring("attention_backward_by_keys"));
    }
  }
}

TEST_CASE("A split backward leaves out the gradients that are not wanted") {
  int most_tasks = 0;
  const dj::Runtime runtime = with_threads(3, most_tasks);
  const Problem problem = usual_problem({2}, {1}, 67, 131);
  const Task of_v = backward(problem, {at::v});
  CHECK_THAT(explanation(of_v, runtime), ContainsSubstring("attention_backward_by_keys"));
  CHECK(mismatch(results_of(of_v), results_of(of_v, runtime)) == no_mismatch);
  CHECK_THAT(explanation(backward(problem, {at::q}), runtime),
             ContainsSubstring("attention_backward_by_queries") &&
                 !ContainsSubstring("attention_backward_by_keys"));
}

TEST_CASE("Many threads take narrower blocks of queries over long keys, and give the same bits") {
  int most_tasks = 0;
  const dj::Runtime runtime = with_threads(256, most_tasks);
  // The number of keys, and how many blocks the 70 queries are then cut into.
  const Shape sizes = GENERATE(Shape{515, 3}, Shape{1030, 5});
  Problem problem = usual_problem({1}, {1}, 70, sizes[0]);
  problem.is_causal = true;
  problem.global_shape = {1, 2000, 2000};
  problem.offset = {0, sizes[0] - 100, 0};
  const Task task = backward(problem, problem.inputs());
  const std::string plan =
      generic(task.function, runtime)
          .dump(dj::Representation::plan, Placement(task.arguments).arguments());
  CHECK(number_after(plan, "attention_backward_by_queries", "tiles ") == sizes[1]);
  CHECK(mismatch(results_of(task), results_of(task, runtime)) == no_mismatch);
}

TEST_CASE("A kernel for one shape gives the bits of the generic one") {
  // With so few queries, the specialised kernel uses a narrower panel than the generic kernel.
  Problem problem = usual_problem({2}, {1}, 11, 70);
  problem.is_causal = true;
  problem.global_shape = {2, 100, 70};
  problem.offset = {0, 60, 0};
  const Task task = all_three(problem);
  const dj::Compiled specialised =
      one_thread().jit(task.function, {.specialize = dj::Specialize::always});
  const Placement placement(task.arguments);
  CHECK(specialised.source(placement.arguments()).back() !=
        generic(task.function).source(placement.arguments()).back());
  CHECK(mismatch(results_of(task), placement.call(specialised)) == no_mismatch);
}

TEST_CASE("Attention compiles for every level, and gives the same bits on each") {
  Problem problem = usual_problem({2}, {1}, 67, 70);
  problem.is_causal = true;
  const Task task = all_three(problem);
  const Placement placement(task.arguments);
  const Arrays expected = results_of(task);
  for (const test::CpuLevel& level : test::compilable_levels()) {
    INFO(level.name);
    const std::vector<dj::KernelImage> images =
        generic(task.function).build(placement.arguments(), dj::Target::cpu(level.name));
    REQUIRE(images.size() >= 3);
    for (const dj::KernelImage& image : images) {
      REQUIRE(image.binary.starts_with("\177ELF"));
      CHECK(static_cast<unsigned char>(image.binary[18]) == level.machine);
    }
    if (!test::can_run(level)) continue;
    const dj::Runtime runtime({.threads = 1, .cpu = level.name});
    CHECK(mismatch(expected, results_of(task, runtime)) == no_mismatch);
  }
}

TEST_CASE("Changing lengths stop compiling attention, and another p or window compiles nothing") {
  const dj::Runtime runtime({.threads = 1});
  const auto kernels = [&] { return runtime.stats().compiles + runtime.stats().disk_hits; };
  Problem problem = usual_problem({1}, {1}, 3, 3);
  const dj::Compiled compiled = runtime.jit(forward(problem).function);
  const auto call = [&](std::int64_t length) {
    const Task task = forward(usual_problem({1}, {1}, length, length + 3));
    CHECK(inaccuracy(task, Placement(task.arguments).call(compiled)) == no_mismatch);
  };
  for (std::int64_t length = 2; length < 8; ++length) call(length);
  const std::uint64_t settled = kernels();
  for (const std::int64_t length : {1, 8, 17, 64, 130}) call(length);
  CHECK(kernels() == settled);

  std::vector<std::uint64_t> counts;
  problem.is_causal = true;
  problem.global_shape = {9, 9, 9};
  for (const std::int64_t step : {1, 2, 3}) {
    const double p = 0.2 * static_cast<double>(step);
    problem.p = number(p);
    problem.scale = number(p);
    problem.offset = {step, 2 * step, step};
    const Task task = forward(problem);
    const auto with_constants = [&](const dj::Values& given) {
      dj::Values x = given;
      x[at::p] = x[at::scale] = p;
      return task.function.call(x);
    };
    const dj::Compiled each = runtime.jit(with_constants, {.specialize = dj::Specialize::always});
    CHECK(inaccuracy(task, Placement(task.arguments).call(each)) == no_mismatch);
    counts.push_back(kernels());
  }
  CHECK(counts.front() == counts.back());
}

TEST_CASE("The cache lists an attention's kernel, and another runtime loads it from there") {
  const Task task = forward(usual_problem({}, {}, 3, 4));
  const Placement placement(task.arguments);
  const dj::JitOptions options{.name = "listed"};
  const Arrays first = placement.call(one_thread().jit(task.function, options));
  const auto is_its_kernel = [](const dj::CacheFile& file) {
    return file.metadata()->at("program") == "listed" &&
           file.read()->source.find("@raise_peaks") != std::string::npos;
  };
  CHECK(std::ranges::count_if(dj::CacheFolder().files(), is_its_kernel) == 1);

  const dj::Runtime other({.threads = 1});
  CHECK(mismatch(first, placement.call(other.jit(task.function, options))) == no_mismatch);
  CHECK(other.stats().compiles == 0);
}

}  // namespace reference::attention
