// Dropout on CUDA memory that the caller owns, on the caller's stream.

#include <cuda.h>
#include <dropjit/dropjit.hpp>

#include <algorithm>
#include <iostream>
#include <vector>

namespace dj = dropjit;

static void check(CUresult status) {
  if (status != CUDA_SUCCESS) throw std::runtime_error("CUDA error " + std::to_string(status));
}

int main() try {
  // dropjit works in the device's primary context, as the CUDA runtime and PyTorch do.
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxPushCurrent(context));
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  const dj::Shape shape{8, 1024};
  std::vector<float> values(dj::element_count(shape), 1.0F);
  const std::size_t bytes = values.size() * sizeof(float);
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, bytes));
  check(cuMemcpyHtoD(memory, values.data(), bytes));
  check(cuCtxSynchronize());

  const auto drop = [](dj::Value key, dj::Value x) { return dj::dropout(key, x, 0.1); };
  const dj::Compiled batched = dj::Runtime().jit(
      dj::vmap(drop, {.in_dims = {dj::unbatched, 0}, .randomness = dj::Randomness::different}));

  // The tensor's device decides where a call runs. This call works in place, and returns without
  // waiting for the GPU.
  const dj::Tensor x(reinterpret_cast<float*>(memory), shape, {.device = dj::Device::cuda(0)});
  batched.call_into(x, {dj::key(42), x}, {.stream = stream});

  // Meanwhile, run the same call on the CPU.
  const dj::Tensor expected = batched(dj::key(42), dj::Tensor(values.data(), shape));

  check(cuStreamSynchronize(stream));
  check(cuMemcpyDtoH(values.data(), memory, bytes));
  check(cuMemFree(memory));
  check(cuStreamDestroy(stream));

  const bool equal = std::equal(values.begin(), values.end(), expected.data<float>());
  std::cout << "dropped " << std::count(values.begin(), values.end(), 0.0F) << " of "
            << values.size() << (equal ? ", the same as" : ", NOT the same as") << " the CPU\n";
  return equal ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
