#include "gpu.hpp"

#include <cstring>
#include <exception>
#include <future>
#include <random>
#include <stdexcept>

#include "support/numbers.hpp"
#include "support/tensors.hpp"

namespace gpu {
namespace {

/// The memory that a view reaches, relative to its first element.
struct Reach {
  std::int64_t below = 0;
  std::size_t bytes = 0;
};

Reach reach_of(const dj::Tensor& tensor) {
  if (tensor.size() == 0) return {};
  const auto element = static_cast<std::int64_t>(size_of(tensor.dtype()));
  std::int64_t below = 0;
  std::int64_t span = 1;
  for (std::size_t axis = 0; axis < tensor.rank(); ++axis) {
    const std::int64_t distance = (tensor.shape()[axis] - 1) * tensor.strides()[axis];
    below += std::max<std::int64_t>(-distance, 0);
    span += std::abs(distance);
  }
  return {below * element, static_cast<std::size_t>(span * element)};
}

char* lowest(const dj::Tensor& tensor) {
  return static_cast<char*>(tensor.data()) - reach_of(tensor).below;
}

void upload(int index, void* to, const void* from, std::size_t bytes) {
  on_device(index, [&] {
    check(cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(to), from, bytes));
    check(cuStreamSynchronize(nullptr));  // The copy may return with its transfer under way.
  });
}

void download(int index, void* to, const void* from, std::size_t bytes) {
  on_device(index, [&] { check(cuMemcpyDtoH(to, reinterpret_cast<CUdeviceptr>(from), bytes)); });
}

dj::Tensor copy_to(dj::Device device, const dj::Tensor& source) {
  const Reach reach = reach_of(source);
  const std::size_t skew = reinterpret_cast<std::uintptr_t>(lowest(source)) % 16;
  const std::size_t bytes = std::max<std::size_t>(skew + reach.bytes, 1);
  const std::shared_ptr<void> memory = device.kind == dj::DeviceKind::cuda
                                           ? allocate(bytes, device.index)
                                           : std::shared_ptr<void>(std::malloc(bytes), std::free);
  dj::Tensor target(static_cast<char*>(memory.get()) + skew + reach.below, source.dtype(),
                    source.shape(),
                    {.strides = source.strides(), .device = device, .owner = memory});
  copy(source, target);
  return target;
}

}  // namespace

void check(CUresult status) {
  if (status != CUDA_SUCCESS) throw std::runtime_error("CUDA error " + std::to_string(status));
}

int device_count() {
  int count = 0;
  check(cuInit(0));
  check(cuDeviceGetCount(&count));
  return count;
}

void on_device(int index, const std::function<void()>& action) {
  static const std::vector<CUcontext> contexts = [] {
    // Two devices are enough for every test, and each context takes time to create.
    std::vector<CUcontext> retained(static_cast<std::size_t>(std::min(device_count(), 2)));
    for (int ordinal = 0; CUcontext & context : retained) {
      CUdevice device = 0;
      check(cuDeviceGet(&device, ordinal++));
      check(cuDevicePrimaryCtxRetain(&context, device));
    }
    return retained;
  }();
  CUcontext context = contexts.at(static_cast<std::size_t>(index));
  check(cuCtxPushCurrent(context));
  const std::unique_ptr<CUcontext, decltype(&cuCtxPopCurrent)> pop(&context, cuCtxPopCurrent);
  action();
}

std::shared_ptr<void> allocate(std::size_t bytes, int index) {
  CUdeviceptr address = 0;
  on_device(index, [&] { check(cuMemAlloc(&address, bytes)); });
  return {reinterpret_cast<void*>(address),
          [=](void*) { on_device(index, [&] { cuMemFree(address); }); }};
}

dj::Tensor to_device(const dj::Tensor& host, int index) {
  return copy_to(dj::Device::cuda(index), host);
}

dj::Tensor to_host(const dj::Tensor& device) { return copy_to(dj::Device::cpu(), device); }

void copy(const dj::Tensor& from, const dj::Tensor& to) {
  const std::size_t bytes = reach_of(from).bytes;
  if (bytes == 0) return;
  if (to.device().kind == dj::DeviceKind::cuda) {
    upload(to.device().index, lowest(to), lowest(from), bytes);
  } else {
    download(from.device().index, lowest(to), lowest(from), bytes);
  }
}

dj::Tensor sample(dj::DType dtype, const dj::Shape& shape, unsigned seed) {
  dj::Tensor tensor = dj::Tensor::empty(dtype, shape);
  const bool is_float = dtype >= dj::DType::float16;
  std::mt19937_64 generator(seed);
  auto* element = static_cast<char*>(tensor.data());
  for (std::int64_t index = 0; index < tensor.size(); ++index, element += size_of(dtype)) {
    const std::uint64_t drawn = generator();
    const std::uint64_t bits =
        is_float ? test::encode(dtype, static_cast<double>(drawn >> 11) * 0x1p-50 - 4) : drawn;
    std::memcpy(element, &bits, size_of(dtype));
  }
  return tensor;
}

bool same(const dj::Tensor& a, const dj::Tensor& b) {
  const auto bits = [](const dj::Tensor& tensor) {
    return test::bits(tensor.device() == dj::Device::cpu() ? tensor : to_host(tensor));
  };
  return a.shape() == b.shape() && bits(a) == bits(b);
}

void on_another_thread(const std::function<void()>& action) {
  std::async(std::launch::async, action).get();
}

CUstreamCaptureMode exchange_mode(CUstreamCaptureMode mode) {
  on_device(0, [&] { check(cuThreadExchangeStreamCaptureMode(&mode)); });
  return mode;
}

Stream::Stream(int index, CUstream_flags flags) : index_(index) {
  on_device(index_, [&] { check(cuStreamCreate(&stream_, flags)); });
}

Stream::~Stream() {
  on_device(index_, [&] { cuStreamDestroy(stream_); });
}

void Stream::wait() const {
  on_device(index_, [&] { check(cuStreamSynchronize(stream_)); });
}

Graph Stream::capture(const std::function<void()>& calls, CUstreamCaptureMode mode) const {
  on_device(index_, [&] { check(cuStreamBeginCapture(stream_, mode)); });
  std::exception_ptr error;
  try {
    calls();
  } catch (...) {
    error = std::current_exception();
  }
  CUgraphExec executable = nullptr;
  on_device(index_, [&] {
    CUgraph graph = nullptr;
    check(cuStreamEndCapture(stream_, &graph));
    if (!error) check(cuGraphInstantiate(&executable, graph, 0));
    check(cuGraphDestroy(graph));
  });
  if (error) std::rethrow_exception(error);
  return {executable, cuGraphExecDestroy};
}

void Stream::replay(const Graph& graph) const {
  on_device(index_, [&] { check(cuGraphLaunch(graph.get(), stream_)); });
  wait();
}

}  // namespace gpu

// Implements support/device.hpp, so that the tests that all back ends share run on CUDA.

dj::Device test::device() { return dj::Device::cuda(); }

std::shared_ptr<void> test::allocate(std::size_t bytes) {
  return gpu::allocate(std::max<std::size_t>(bytes, 1));
}

void test::upload(void* to, const void* from, std::size_t bytes) {
  gpu::upload(0, to, from, bytes);
}

void test::download(void* to, const void* from, std::size_t bytes) {
  gpu::download(0, to, from, bytes);
}
