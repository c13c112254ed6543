// How much memory attention takes, and that it stays in bounds. Sanitizers do not see into kernels,
// so these tests use guard pages.

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "attention/plan.hpp"
#include "attention/task.hpp"
#include "support/catch.hpp"
#include "support/tensors.hpp"

namespace reference::attention {
namespace {

/// Memory that is all NaN, and starts or ends at a page that may not be touched.
std::shared_ptr<void> guarded(std::size_t bytes, bool at_end) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t inside = (bytes + page - 1) / page * page;
  void* region = mmap(nullptr, inside + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(region != MAP_FAILED);
  std::byte* first = static_cast<std::byte*>(region) + page;
  REQUIRE(mprotect(first, inside, PROT_READ | PROT_WRITE) == 0);
  std::memset(first, 0xff, inside);
  return {at_end ? first + inside - bytes : first,
          [=](void*) { munmap(region, inside + 2 * page); }};
}

dj::Tensor guarded_tensor(DType dtype, const dj::Shape& shape, bool at_end) {
  const std::shared_ptr<void> memory = guarded(dj::element_count(shape) * size_of(dtype), at_end);
  return {memory.get(), dtype, shape, {.owner = memory}};
}

/// The task's results, with guards at one side of every argument, result and workspace.
Arrays guarded_results(const Task& task, int threads, bool at_end) {
  // Run the last task first, so that it takes every tile. Its scratch ends at the guard page.
  const auto backwards = [](int count, const std::function<void(int)>& each) {
    while (count > 0) each(--count);
  };
  const auto allocate = [=](std::size_t bytes, dj::Device, void*) {
    return guarded((bytes + 15) / 16 * 16, at_end);
  };
  const dj::Compiled compiled =
      generic(task.function,
              dj::Runtime({.threads = threads, .allocator = allocate, .parallel_for = backwards}));

  const Placement plain(task.arguments);
  std::vector<dj::Argument> arguments = plain.arguments();
  for (dj::Argument& argument : arguments) {
    const dj::Tensor* x = argument.tensor();
    if (x == nullptr) continue;
    const dj::Tensor copy = guarded_tensor(x->dtype(), x->shape(), at_end);
    std::memcpy(copy.data(), x->data(), x->size() * size_of(x->dtype()));
    argument = dj::Tensor(copy);
  }
  std::vector<dj::Tensor> outputs;
  for (const dj::TensorType& type : compiled.result_types(arguments)) {
    outputs.push_back(guarded_tensor(type.dtype, type.shape, at_end));
  }
  compiled.call_into(outputs, arguments);
  Arrays results;
  for (const dj::Tensor& output : outputs) results.push_back(read(output));
  return results;
}

}  // namespace

TEST_CASE("Attention stays inside its buffers, and uses nothing that its scratch held before") {
  const Shape lengths = GENERATE(Shape{1, 1}, Shape{3, 66}, Shape{64, 128}, Shape{131, 129});
  Problem problem = usual_problem({2}, {1}, lengths[0], lengths[1]);
  problem.is_causal = lengths[0] > 64;
  INFO(problem.describe());
  // Run each task alone: kernels of one call share the largest scratch, which would hide an
  // overrun.
  for (const Task& task : {forward(problem), backward(problem, problem.inputs()),
                           tangent(problem, problem.inputs())}) {
    const Arrays expected = results_of(task);
    for (const int threads : {1, 3}) {
      for (const bool at_end : {false, true}) {
        CHECK(mismatch(expected, guarded_results(task, threads, at_end)) == no_mismatch);
      }
    }
  }
}

TEST_CASE("One long head has many tiles, and neither it nor its derivatives hold the scores") {
  constexpr int threads = 8;
  constexpr std::int64_t length = 16384;
  const dj::Runtime runtime({.threads = threads, .parallel_for = [](int, const auto&) {}});
  // No kernel runs, so these tensors need no memory.
  float nowhere = 0;
  const dj::Tensor x(&nowhere, {length, 64});
  const dj::Tensor padding(&nowhere, {1, length});
  Problem problem = usual_problem({}, {}, 1, 1);
  problem.is_causal = true;
  const Positions by = {at::q, at::k, at::v};

  const auto check = [&](const Task& task, std::initializer_list<std::string> kernels) {
    std::vector<dj::Argument> arguments = {dj::key(1), x, x, x, padding, 0.0, 0.1};
    arguments.resize(task.arguments.size(), x);
    const dj::Compiled compiled = runtime.jit(task.function);
    const std::string plan = compiled.dump(dj::Representation::plan, arguments);
    const std::int64_t workspace = number_after(compiled.explain(arguments), " runs ", "with ");
    // The workspace holds at most a few numbers for each query. The scores would take 1 GiB.
    CHECK(workspace < 16 * length);
    for (const std::string& kernel : kernels) {
      CAPTURE(kernel);
      CHECK(number_after(plan, "custom " + kernel, "tiles ") >= std::int64_t{4} * threads);
      CHECK(threads * number_after(plan, "custom " + kernel, "scratch ") < 100 << 20);
    }
  };
  check(forward(problem), {"attention"});
  check(backward(problem, by), {"attention_backward_by_queries", "attention_backward_by_keys"});
  check(tangent(problem, by), {"attention_tangent"});
}

}  // namespace reference::attention
