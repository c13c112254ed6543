// Calls to the library during a graph capture must not fail, and must not harm that capture. These
// tests run on a GPU and on the stand-in driver.

#include <optional>

#include "gpu.hpp"
#include "support/catch.hpp"
#include "support/programs.hpp"

namespace dj = dropjit;

namespace {

/// A capture, and the thread that does other things during it.
class Bystander {
 public:
  explicit Bystander(CUstream_flags flags = CU_STREAM_NON_BLOCKING) : captured(0, flags) {
    dropout_.prepare({dj::key(1), x}, y_);
    dropout_.prepare({dj::key(2), y_}, y_);
  }

  /// Runs `action` in the middle of a capture, whose graph must then compute what was captured.
  void during_capture(const std::function<void()>& action) const {
    CAPTURE(mode_, elsewhere_);
    CUstreamCaptureMode left = CU_STREAM_CAPTURE_MODE_RELAXED;
    const auto act = [&] {
      action();
      left = gpu::exchange_mode(CU_STREAM_CAPTURE_MODE_GLOBAL);
    };
    const gpu::Graph graph = captured.capture(
        [&] {
          dropout_.call_into(y_, {dj::key(1), x}, captured.options());
          elsewhere_ ? gpu::on_another_thread(act) : act();
          dropout_.call_into(y_, {dj::key(2), y_}, captured.options());
        },
        mode_);
    REQUIRE(left == CU_STREAM_CAPTURE_MODE_GLOBAL);
    captured.replay(graph);
    REQUIRE(gpu::same(y_, dropout_(dj::key(2), on_cpu())));
  }

  /// The dropout of `x` under key 1.
  dj::Tensor on_cpu() const { return dropout_(dj::key(1), host_x); }

  const dj::Tensor host_x = gpu::sample(dj::DType::float32, {100});
  const dj::Tensor x = gpu::to_device(host_x);
  const gpu::Stream captured;
  const gpu::Stream other{};

 private:
  CUstreamCaptureMode mode_ =
      GENERATE(CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
               CU_STREAM_CAPTURE_MODE_RELAXED);
  bool elsewhere_ = GENERATE(false, true);
  dj::Compiled dropout_ = dj::Runtime().jit(programs::dropout);
  dj::Tensor y_ = gpu::to_device(host_x);
};

}  // namespace

TEST_CASE("results of any stream, and their runtime, may go during a capture", "[cuda][graph]") {
  const Bystander scene(GENERATE(CU_STREAM_NON_BLOCKING, CU_STREAM_DEFAULT));
  std::optional<dj::Compiled> dropout = dj::Runtime().jit(programs::dropout);
  std::vector<dj::Tensor> results;
  for (const dj::CallOptions& options :
       {scene.captured.options(), scene.other.options(), dj::CallOptions{}}) {
    results.push_back(dropout->call({dj::key(1), scene.x}, options));
  }
  scene.during_capture([&] {
    dropout.reset();
    results.clear();
  });
  dj::synchronize(dj::Device::cuda(), scene.captured.options().stream);
}

TEST_CASE("a warm call may allocate on another stream during a capture", "[cuda][graph]") {
  const Bystander scene;
  // An array of host keys is uploaded to a workspace.
  const dj::Tensor keys = dj::split(dj::key(3), 100);
  const dj::Compiled dropout = dj::Runtime().jit(dj::vmap(programs::dropout));
  dropout.prepare({keys, scene.x});
  dj::Tensor result;
  scene.during_capture([&] {
    result = dropout.call({keys, scene.x}, scene.other.options());
    dj::synchronize(dj::Device::cuda(), scene.other.options().stream);
  });
  REQUIRE(gpu::same(result, dropout(keys, scene.host_x)));
}

TEST_CASE("a first call may load its kernel on another stream during a capture", "[cuda][graph]") {
  const Bystander scene;
  dj::Tensor result;
  scene.during_capture([&] {
    const dj::Compiled dropout = dj::Runtime().jit(programs::dropout);
    result = dropout.call({dj::key(1), scene.x}, scene.other.options());
  });
  scene.other.wait();
  REQUIRE(gpu::same(result, scene.on_cpu()));
}

TEST_CASE("kernels may be unloaded during a capture, and first run to their end", "[cuda][graph]") {
  const dj::Tensor host_x = gpu::sample(dj::DType::float32, {100});
  const dj::Tensor x = gpu::to_device(host_x);
  const dj::Tensor y = gpu::to_device(host_x);
  const dj::Tensor z = gpu::to_device(host_x);
  const gpu::Stream captured;
  const gpu::Stream other;
  const auto launch_once = [&](const dj::Tensor& output, const gpu::Stream& stream) {
    dj::Runtime().jit(programs::dropout).call_into(output, {dj::key(1), x}, stream.options());
  };
  launch_once(y, captured);
  captured.capture([&] {
    for (int round = 0; round <= 64; ++round) {  // Modules are unloaded in batches of 64.
      launch_once(z, other);
    }
  });
  captured.wait();
  other.wait();
  const dj::Tensor expected = dj::Runtime().jit(programs::dropout)(dj::key(1), host_x);
  REQUIRE(gpu::same(y, expected));
  REQUIRE(gpu::same(z, expected));
}

TEST_CASE("a stream that a capture has made unusable is refused", "[cuda][graph]") {
  const Bystander scene(CU_STREAM_DEFAULT);
  const dj::Compiled dropout = dj::Runtime().jit(programs::dropout);
  dropout.prepare({dj::key(1), scene.x});
  dropout.prepare({dj::key(1), scene.x}, scene.x);
  const dj::Device device = dj::Device::cuda();
  const auto unusable = ContainsSubstring("while a blocking stream is being captured");
  scene.during_capture([&] {
    // These checks are safe on another thread: the test's own is waiting, so Catch2 has one caller.
    CHECK_THROWS_WITH(dropout(dj::key(1), scene.x), unusable);
    CHECK_THROWS_WITH(dropout.into(scene.x, dj::key(1), scene.x), unusable);
    CHECK_THROWS_WITH(dj::synchronize(device, nullptr), unusable);
    CHECK_THROWS_WITH(dj::synchronize(device, scene.captured.options().stream),
                      ContainsSubstring("end the capture first"));
  });
}

TEST_CASE("an allocator is relaxed only for a stream that is not captured", "[cuda][graph]") {
  const dj::Tensor x = gpu::to_device(gpu::sample(dj::DType::float32, {100}));
  const dj::Tensor keys = dj::split(dj::key(3), 100);
  const std::array memory{gpu::allocate(4096), gpu::allocate(4096)};
  std::vector<CUstreamCaptureMode> seen;
  const auto allocator = [&](std::size_t, dj::Device, void*) {
    seen.push_back(gpu::exchange_mode(CU_STREAM_CAPTURE_MODE_GLOBAL));
    gpu::exchange_mode(seen.back());
    return memory.at(seen.size() % 2);
  };
  const dj::Compiled dropout =
      dj::Runtime({.allocator = allocator}).jit(dj::vmap(programs::dropout));
  dropout.prepare({keys, x});
  const gpu::Stream captured;
  const gpu::Stream other;

  constexpr auto own = CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  constexpr auto relaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
  const CUstreamCaptureMode before = gpu::exchange_mode(own);
  captured.capture([&] {
    dropout.call({keys, x}, other.options());
    dropout.call({keys, x}, captured.options());
  });
  CHECK(gpu::exchange_mode(before) == own);
  // Two calls, each of which allocates a result and a workspace.
  CHECK(seen == std::vector{relaxed, relaxed, own, own});
  other.wait();
}

// The library uses these ids to decide whether a thread may free a result, and which events to wait
// for.
TEST_CASE("the driver's stream ids tell threads' default streams apart", "[cuda]") {
  const auto id_of = [](CUstream stream) {
    unsigned long long id = 0;
    gpu::on_device(0, [&] { gpu::check(cuStreamGetId(stream, &id)); });
    return id;
  };
  const unsigned long long own = id_of(CU_STREAM_PER_THREAD);
  unsigned long long others = own;
  gpu::on_another_thread([&] { others = id_of(CU_STREAM_PER_THREAD); });
  CHECK(others != own);
  CHECK(id_of(CU_STREAM_PER_THREAD) == own);
  CHECK(id_of(nullptr) == id_of(CU_STREAM_LEGACY));
  CHECK(id_of(nullptr) != own);
}
