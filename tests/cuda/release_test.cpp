// When memory, pools, modules and events go back to the driver. Only the stand-in can count them.

#include <optional>

#include "gpu.hpp"
#include "jit/cuda/module.hpp"
#include "jit/cuda/progress.hpp"
#include "stand_in/controls.hpp"
#include "support/catch.hpp"
#include "support/programs.hpp"

namespace dj = dropjit;
using stand_in::controls;

namespace {

struct Dropout {
  dj::Tensor x = gpu::to_device(gpu::sample(dj::DType::float32, {100}));
  std::optional<dj::Compiled> function = dj::Runtime().jit(programs::dropout);

  dj::Tensor operator()(const dj::CallOptions& options = {}) const {
    return function->call({dj::key(1), x}, options);
  }
  void in_place(const dj::CallOptions& options) const {
    function->call_into(x, {dj::key(1), x}, options);
  }
};

/// Loads and retires enough modules for all those that are retired now to be unloaded.
void cycle_modules(const dj::Tensor& x) {
  for (std::size_t round = 0; round <= dj::jit::cuda::max_retired_modules; ++round) {
    dj::Runtime().jit(programs::dropout).prepare({dj::key(1), x});
  }
}

}  // namespace

TEST_CASE("a result of another stream and its pool go at once during a capture, with no wait") {
  Dropout dropout;
  const gpu::Stream captured;
  const gpu::Stream other;
  const stand_in::Controls before = controls();
  dj::Tensor result = dropout(GENERATE(true, false) ? other.options() : dj::CallOptions{});
  const int synchronisations = controls().synchronisations;
  captured.capture([&] {
    dropout(other.options());
    dropout.function.reset();
    result = {};
    CHECK(controls().allocations == before.allocations);
    CHECK(controls().pools == before.pools);
    CHECK(controls().synchronisations == synchronisations);
  });
}

TEST_CASE("a result of a captured stream is freed at the stream's next use, by any runtime") {
  Dropout dropout;
  const Dropout later;
  const gpu::Stream stream;
  dj::Tensor older = later(stream.options());
  const stand_in::Controls before = controls();
  dj::Tensor result = dropout(stream.options());
  stream.capture([&] {
    dropout.function.reset();
    result = {};
  });
  later();  // A call on another stream must not free the result, which `stream` may still be using.
  REQUIRE(controls().allocations == before.allocations + 1);
  REQUIRE(controls().pools == before.pools);

  SECTION("a call") { later.in_place(stream.options()); }
  SECTION("a wait") { dj::synchronize(dj::Device::cuda(), stream.options().stream); }
  SECTION("dropping a result") { older = later(); }
  REQUIRE(controls().allocations == before.allocations);
  stream.wait();
}

TEST_CASE("a result of the legacy stream is freed by its first call after a blocking capture") {
  const Dropout dropout;
  const gpu::Stream blocking(0, CU_STREAM_DEFAULT);
  const gpu::Stream other;
  const int allocations = controls().allocations;
  dj::Tensor result = dropout({.stream = GENERATE(CUstream{}, CU_STREAM_LEGACY)});
  blocking.capture([&] {
    result = {};
    dropout(other.options());
  });
  // A call on another stream does not free the result: that would use the legacy stream, just when
  // another thread might begin a capture.
  dropout(other.options());
  REQUIRE(controls().allocations == allocations + 1);
  dropout({});
  REQUIRE(controls().allocations == allocations);
}

TEST_CASE("a result that the driver would not free is freed later") {
  const Dropout dropout;
  const int allocations = controls().allocations;
  controls().failures["cuMemFreeAsync"] = CUDA_ERROR_OUT_OF_MEMORY;
  dropout();
  REQUIRE(controls().failures.empty());
  dropout();
  REQUIRE(controls().allocations == allocations);
}

TEST_CASE("each thread's default stream counts as a stream of its own") {
  const dj::CallOptions per_thread{.stream = CU_STREAM_PER_THREAD};
  Dropout first;
  const Dropout second;
  const int allocations = controls().allocations;
  dj::Tensor result = first(per_thread);
  first.function.reset();
  gpu::on_another_thread([&] {
    result = {};
    second(per_thread);
  });
  REQUIRE(controls().allocations == allocations + 1);
  cycle_modules(second.x);
  // This throws if the first kernel has lost its module or its result.
  dj::synchronize(dj::Device::cuda(), per_thread.stream);
  REQUIRE(controls().allocations == allocations);
}

TEST_CASE("modules are unloaded during a capture too") {
  const Dropout dropout;
  const int unloads = controls().calls["cuModuleUnload"];
  gpu::Stream().capture([&] { cycle_modules(dropout.x); });
  REQUIRE(controls().calls["cuModuleUnload"] >= unloads + int{dj::jit::cuda::max_retired_modules});
}

TEST_CASE("a module outlasts its queued kernel whatever fails in the driver") {
  Dropout dropout;
  const Dropout later;
  const gpu::Stream stream;
  const char* failing = GENERATE("cuEventRecord", "cuEventSynchronize");
  dropout.function->prepare({dj::key(1), dropout.x}, dropout.x);
  controls().failures[failing] = CUDA_ERROR_OUT_OF_MEMORY;
  dropout.in_place(stream.options());
  dropout.function.reset();
  cycle_modules(later.x);
  REQUIRE(controls().failures.empty());
  REQUIRE_NOTHROW(stream.wait());

  later(stream.options());
  cycle_modules(later.x);
  const int retired = controls().calls["cuModuleUnload"];
  cycle_modules(later.x);
  REQUIRE(controls().calls["cuModuleUnload"] > retired);
}

TEST_CASE("streams that come and go leave few events, and a busy one keeps its own") {
  Dropout queued;
  const Dropout dropout;
  const gpu::Stream busy;
  queued.in_place(busy.options());
  queued.function.reset();
  constexpr int most = dj::jit::cuda::max_idle_events;
  const int events = controls().events;
  for (int round = 0; round < 3 * most; ++round) dropout.in_place(gpu::Stream().options());
  REQUIRE(controls().events <= events + most);
  cycle_modules(dropout.x);
  REQUIRE_NOTHROW(busy.wait());
}
