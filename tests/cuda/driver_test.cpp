// What only the stand-in driver can show: which calls are made, and what happens when they fail.

#include <dlfcn.h>

#include <utility>

#include "attention/task.hpp"
#include "gpu.hpp"
#include "jit/cuda/cuda.hpp"
#include "jit/cuda/module.hpp"
#include "stand_in/controls.hpp"
#include "support/catch.hpp"
#include "support/programs.hpp"

namespace dj = dropjit;
namespace cuda = dropjit::jit::cuda;
using dj::DType;
using dj::Tensor;
using gpu::same;
using gpu::sample;
using gpu::to_device;
using stand_in::controls;

namespace {

/// Sets one of the stand-in's controls, until the end of the scope.
template <class T>
class Override {
 public:
  Override(T& control, T value)
      : control_(control), old_(std::exchange(control, std::move(value))) {}
  ~Override() { control_ = old_; }

 private:
  T& control_;
  T old_;
};

/// The backward of the block, whose plan has more than one kernel and a workspace.
struct Backward {
  dj::Runtime runtime{};
  dj::Compiled function = runtime.jit(programs::block_backward);
  Tensor x = to_device(sample(DType::float32, {3, 5, 72}));
  Tensor bias = to_device(sample(DType::float32, {72}, 1));
  Tensor x_gradient = to_device(sample(DType::float32, {3, 5, 72}, 2));
  Tensor bias_gradient = to_device(sample(DType::float32, {72}, 3));

  void run(const dj::CallOptions& options = {}) const {
    function.call_into({x_gradient, bias_gradient}, {dj::key(1), x, bias, x}, options);
  }
  bool wrote() const { return !same(x_gradient, sample(DType::float32, {3, 5, 72}, 2)); }
};

std::string take_violations() {
  std::string all;
  for (const std::string& violation : std::exchange(controls().violations, {})) all += violation;
  return all;
}

/// Runs a CUDA kernel's `body` on 64 words of memory, with 1 KiB of shared memory. Returns the
/// violations that the stand-in driver reports.
std::string violations_of(const std::string& body, unsigned threads = 64) {
  const std::string image =
      "stand-in 90\nextern \"C\" __global__ void dropjit_test(unsigned* words) {" + body + "}\n";
  const std::shared_ptr<void> memory = gpu::allocate(64 * sizeof(unsigned));
  gpu::on_device(0, [&] {
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    void* words = memory.get();
    void* argument = static_cast<void*>(&words);
    gpu::check(cuModuleLoadData(&module, image.c_str()));
    gpu::check(cuModuleGetFunction(&function, module, "dropjit_test"));
    cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 1024, nullptr, &argument, nullptr);
    cuCtxSynchronize();
    stand_in::recover();
    gpu::check(cuModuleUnload(module));
  });
  return take_violations();
}

}  // namespace

// The library keeps the driver once it is initialised, so this test needs a process of its own.
TEST_CASE("a driver that cannot be used is named, and asked again later", "[.startup]") {
  const dj::Compiled dropout = dj::Runtime().jit(programs::dropout);
  const Tensor x = sample(DType::float32, {100});
  const auto require_refusal = [&](const std::string& cause, CUresult init = CUDA_SUCCESS) {
    if (init != CUDA_SUCCESS) controls().failures["cuInit"] = init;
    const Tensor claimed(x.data(), x.dtype(), x.shape(), {.device = dj::Device::cuda()});
    REQUIRE_THROWS_WITH(dropout(dj::key(1), claimed), ContainsSubstring(cause));
    if (init != CUDA_SUCCESS) controls().failures["cuInit"] = init;
    const cuda::Installation found = cuda::describe();
    REQUIRE_THAT(found.driver.problem, ContainsSubstring(cause));
    REQUIRE(found.devices.empty());
    REQUIRE(found.nvrtc.version == "13.99");
  };

  const Tensor on_cpu = dropout(dj::key(1), x);
  REQUIRE(dropout.build({dj::key(1), x}, dj::Target::cuda("sm_90")).size() == 1);
  REQUIRE(controls().calls.empty());

  require_refusal("only the toolkit's stub", CUDA_ERROR_STUB_LIBRARY);
  require_refusal("cuInit failed with unknown (803)", CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
  {
    const Override none(controls().capabilities, {});
    require_refusal("finds no device");
  }
  {
    const Override missing(controls().missing_function, std::string("cuLaunchKernel"));
    require_refusal("has no cuLaunchKernel");
  }

  const cuda::Installation found = cuda::describe();
  REQUIRE(found.driver.problem.empty());
  REQUIRE(found.driver.version == "13.0");
  REQUIRE(found.devices.size() == 2);
  REQUIRE(found.devices[1].name == "Stand-in 1");
  REQUIRE(found.devices[1].architecture == "sm_89");
  REQUIRE(controls().calls["cuDevicePrimaryCtxRetain"] == 0);

  const Tensor on_device = to_device(x);
  const int retained = controls().calls["cuDevicePrimaryCtxRetain"];
  for (int runtime = 0; runtime < 2; ++runtime) {
    const Tensor y = dj::Runtime().jit(programs::dropout)(dj::key(1), on_device);
    REQUIRE(same(y, on_cpu));
  }
  REQUIRE(controls().calls["cuDevicePrimaryCtxRetain"] == retained + 1);

  // The first call on a device starts its context, which a capture on another device forbids too.
  const Tensor on_second = to_device(x, 1);
  Tensor result;
  gpu::Stream().capture([&] { result = dropout(dj::key(1), on_second); });
  REQUIRE(same(result, on_cpu));
}

TEST_CASE("a device gets the newest architecture that it can run") {
  REQUIRE(cuda::make_backend(0, {})->compiler().toolchain().target == "sm_90");
  REQUIRE(cuda::make_backend(1, {})->compiler().toolchain().target == "sm_86");
  const Override future(controls().capabilities, {990, 61});
  REQUIRE_THROWS_WITH(cuda::make_backend(0, {}), ContainsSubstring("the device is sm_990"));
  REQUIRE_THROWS_WITH(cuda::make_backend(1, {}), ContainsSubstring("the device is sm_61"));
}

TEST_CASE("a device without the tensor cores' instructions gets 16-bit attention right too") {
  using namespace reference::attention;
  const Override older(controls().capabilities, {75, 75});
  Problem problem = sample_problem({2, 67, 24}, {1, 70, 24}, {1, 70, 8}, DType::bfloat16);
  problem.is_causal = true;
  const dj::Runtime runtime;
  for (const Task& task : {forward(problem), backward(problem, problem.inputs())}) {
    CHECK(inaccuracy(task, results_of(task, runtime)) == reference::no_mismatch);
  }
}

TEST_CASE("an older driver gets an NVRTC of its own age") {
  const Override older(controls().version, 12040);
  if (dlopen("libnvrtc.so.12", RTLD_NOW) == nullptr && !cuda::describe().nvrtc.problem.empty()) {
    REQUIRE_THROWS_WITH(cuda::make_backend(0, {}),
                        ContainsSubstring("NVRTC is missing: found no libnvrtc.so.12"));
    REQUIRE(dlopen(STAND_IN_NVRTC_12, RTLD_NOW) != nullptr);
  }
  REQUIRE(cuda::make_backend(0, {})->compiler().toolchain().compiler.starts_with("NVRTC 12."));
}

TEST_CASE("a folder of Python packages must be an absolute path") {
  for (const std::string& folder : {std::string(), std::string("lib"), std::string("/a\0b", 4)}) {
    REQUIRE_THROWS_WITH(dj::add_site_packages(folder), ContainsSubstring("an absolute path"));
  }
  REQUIRE_NOTHROW(dj::add_site_packages("/no such folder"));
}

TEST_CASE("a warm call waits for nothing, loads nothing and leaves the context as it was") {
  const Backward backward;
  const dj::Compiled dropout = backward.runtime.jit(dj::vmap(programs::dropout));
  const gpu::Stream stream;
  const auto calls = [&] {
    backward.run(stream.options());
    dropout.call({dj::split(dj::key(2), 3), backward.x}, stream.options());
  };
  calls();

  const stand_in::Controls before = controls();
  calls();
  CHECK(controls().synchronisations == before.synchronisations);
  CHECK(controls().modules == before.modules);
  CHECK(controls().allocations == before.allocations);

  CUcontext current = nullptr;
  gpu::check(cuCtxGetCurrent(&current));
  CHECK(current == nullptr);
  CHECK(controls().events == before.events);
  CHECK_FALSE(backward.wrote());  // Nothing went to the default stream.
  stream.wait();
  CHECK(backward.wrote());
}

TEST_CASE("aligned data moves 16 bytes at a time") {
  const DType dtype = GENERATE(DType::float32, DType::bfloat16);
  const Tensor x = to_device(sample(dtype, {100}));
  const std::uint64_t before = controls().vector_bytes;
  gpu::to_host(dj::Runtime().jit(programs::dropout)(dj::key(1), x));
  REQUIRE(controls().vector_bytes - before == size_of(dtype) * 2 * 96);
}

TEST_CASE("a failure in the driver is reported, writes nothing and can be retried") {
  struct Case {
    const char* function;
    CUresult status;
    const char* message;
  };
  const Case failure =
      GENERATE(Case{"cuMemAllocFromPoolAsync", CUDA_ERROR_OUT_OF_MEMORY, "out of memory on cuda:0"},
               Case{"cuMemPoolCreate", CUDA_ERROR_OUT_OF_MEMORY, "cuMemPoolCreate failed"},
               Case{"cuModuleLoadData", CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
               Case{"cuModuleGetFunction", CUDA_ERROR_INVALID_IMAGE, "CUDA_ERROR_INVALID_IMAGE"},
               Case{"cuStreamGetId", CUDA_ERROR_INVALID_HANDLE, "cuStreamGetId failed"},
               Case{"cuLaunchKernel", CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "cuLaunchKernel failed"});
  CAPTURE(failure.function);
  // No disk cache: an entry that does not load is compiled again, which would hide the failure.
  const Backward backward{.runtime = dj::Runtime({.cache = {.disk = false}})};
  const int allocations = controls().allocations;
  controls().failures[failure.function] = failure.status;
  REQUIRE_THROWS_WITH(backward.run(), ContainsSubstring(failure.message));
  REQUIRE_FALSE(backward.wrote());
  REQUIRE(controls().allocations == allocations);
  backward.run();
  REQUIRE(backward.wrote());
}

TEST_CASE("a device without pools needs an allocator only to allocate") {
  const Override none(controls().memory_pools, false);
  const dj::Compiled dropout = dj::Runtime().jit(programs::dropout);
  const Tensor x = to_device(sample(DType::float32, {100}));
  REQUIRE_THROWS_WITH(dropout(dj::key(1), x), ContainsSubstring("an allocator"));
  REQUIRE_NOTHROW(dropout.into(x, dj::key(1), x));
}

TEST_CASE("an allocator's null or misaligned memory is refused") {
  const std::shared_ptr<void> memory = gpu::allocate(4096);
  void* const given = GENERATE(true, false) ? static_cast<char*>(memory.get()) + 8 : nullptr;
  const auto allocator = [&](std::size_t, dj::Device, void*) {
    return std::shared_ptr<void>(memory, given);
  };
  const Backward backward{.runtime = dj::Runtime({.allocator = allocator})};
  REQUIRE_THROWS_WITH(backward.run(), ContainsSubstring("aligned to 16"));
  REQUIRE_FALSE(backward.wrote());
}

TEST_CASE("a result that is dropped during a capture is freed after it") {
  const dj::Compiled dropout = dj::Runtime().jit(programs::dropout);
  const Tensor x = to_device(sample(DType::float32, {100}));
  const gpu::Stream stream;
  const int allocations = controls().allocations;
  Tensor result = dropout.call({dj::key(1), x}, stream.options());
  stream.capture([&] { result = {}; });
  REQUIRE(controls().allocations == allocations + 1);
  dropout.call({dj::key(1), x}, stream.options());
  REQUIRE(controls().allocations == allocations);
}

TEST_CASE("modules are unloaded, but not while they are queued or in a graph") {
  const Tensor host_x = sample(DType::float32, {100});
  const Tensor x = to_device(host_x);
  const Tensor y = to_device(host_x);
  const gpu::Stream stream;
  const auto launch = [&](const dj::Compiled& function, const Tensor& output) {
    function.call_into(output, {dj::key(1), x}, stream.options());
  };
  gpu::Graph graph;
  {
    const dj::Compiled dropout = dj::Runtime().jit(programs::dropout);
    dropout.prepare({dj::key(1), x}, y);
    graph = stream.capture([&] { launch(dropout, y); });
  }
  const Tensor scratch = to_device(host_x);
  const int modules = controls().modules;
  for (std::size_t round = 0; round < 3 * cuda::max_retired_modules; ++round) {
    launch(dj::Runtime().jit(programs::dropout), scratch);
  }
  REQUIRE(controls().modules <= modules + static_cast<int>(cuda::max_retired_modules));
  stream.replay(graph);
  REQUIRE(same(y, scratch));
}

TEST_CASE("the stand-in objects to what a GPU would") {
  REQUIRE(
      violations_of("words[threadIdx.x] = __shfl_xor_sync(~0u, 1u, 16); __syncthreads();").empty());
  const auto require_objection = [](const std::string& objection, const std::string& expected) {
    REQUIRE_THAT(objection, ContainsSubstring(expected));
  };
  require_objection(violations_of("*(uint4*)(words + 2) = {1u, 2u, 3u, 4u};"), "misaligned");
  require_objection(violations_of("if (threadIdx.x < 9) __syncthreads();"), "never reach");
  require_objection(violations_of("if (threadIdx.x > 0) __shfl_xor_sync(~0u, 1, 1);"),
                    "never reach");
  require_objection(violations_of("__shfl_xor_sync(1u << threadIdx.x % 32, 1, 1);"), "not name");
  require_objection(violations_of("", 0), "the block is empty");

  const std::string matrices =
      "unsigned to[4]; auto* own = stand_in::running->shared; __syncthreads();";
  REQUIRE(violations_of(matrices + "load_matrices<true>(to, own + 16 * threadIdx.x);").empty());
  require_objection(violations_of(matrices + "load_matrices<false>(to, own + 8);"), "misaligned");
  require_objection(violations_of(matrices + "copy_async(words, words, true);"), "not in shared");
  require_objection(violations_of(matrices + "if (threadIdx.x > 0) load_matrices<false>(to, own);"),
                    "never reach");

  CUdeviceptr address = 0;
  REQUIRE(cuMemAlloc(&address, 8) == CUDA_ERROR_INVALID_CONTEXT);
  require_objection(take_violations(), "no context is current");

  const gpu::Stream stream;
  REQUIRE_THROWS(stream.capture([&] { stream.wait(); }));
  require_objection(take_violations(), "not allowed during a capture");

  const Backward backward;
  const gpu::Stream foreign(1);
  REQUIRE_THROWS_AS(backward.run(foreign.options()), dj::Error);
  require_objection(take_violations(), "another device's");
}
