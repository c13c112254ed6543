// Runs the fragments of docs/gpu.md on the stand-in driver, and compares them with the CPU.

#include <cuda.h>
#include <dropjit/dropjit.hpp>

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace dj = dropjit;

namespace {

void check(CUresult status) {
  if (status != CUDA_SUCCESS) throw std::runtime_error("CUDA error " + std::to_string(status));
}

dj::Tensor upload(const void* values, dj::DType dtype, const dj::Shape& shape) {
  const std::size_t bytes = dj::element_count(shape) * dj::size_of(dtype);
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, bytes));
  check(cuMemcpyHtoD(memory, values, bytes));
  return {reinterpret_cast<void*>(memory), dtype, shape, {.device = dj::Device::cuda(0)}};
}

void expect(const dj::Tensor& on_device, const dj::Tensor& on_host) {
  std::vector<float> values(on_device.size());
  check(cuCtxSynchronize());
  check(cuMemcpyDtoH(values.data(), reinterpret_cast<CUdeviceptr>(on_device.data()),
                     values.size() * sizeof(float)));
  if (!std::equal(values.begin(), values.end(), on_host.data<float>())) {
    throw std::runtime_error("the result is not the CPU's");
  }
}

}  // namespace

int main() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxPushCurrent(context));
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  const std::vector<float> ones(32 * 768, 1);
  const dj::Tensor host(ones.data(), {32, 768});
  const auto floats = [&] { return upload(ones.data(), host.dtype(), host.shape()); };
  float* const device_pointer = floats().data<float>();
  const dj::Tensor y = floats();
  const dj::Runtime runtime;
  const dj::Compiled f =
      runtime.jit([](dj::Value key, dj::Value x) { return dj::dropout(key, x, 0.1); });

#include "1.inc"
  expect(y, f(dj::key(42), host));

  const std::uint64_t words[] = {7, 0};
  const dj::Tensor generator = upload(words, dj::DType::uint64, {2});
  const dj::Tensor next = upload(words, dj::DType::uint64, {2});
  const dj::Tensor saved = upload(words, dj::DType::saved_key, {2});
  const dj::Tensor cotangent = floats();
  const dj::Tensor gradient = floats();

#include "2.inc"
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiateWithFlags(&executable, graph, 0));
  dj::Key key = dj::key(7);
  for (int replay = 0; replay < 2; ++replay, key = dj::fold_in(key, 1)) {
    check(cuGraphLaunch(executable, stream));
    for (const dj::Tensor& result : {y, gradient}) expect(result, f(dj::fold_in(key, 0), host));
  }
}
