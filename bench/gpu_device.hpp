#pragma once

// The GPU benchmark's device: its context and its memory.

#include <cuda.h>
#include <dropjit/dropjit.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <random>

namespace gpu_bench {

namespace dj = dropjit;

inline void check(CUresult status) {
  if (status != CUDA_SUCCESS) throw dj::Error("CUDA error " + std::to_string(status));
}

/// Makes the first device's context current, and gives the device's name.
inline std::string start_cuda() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  std::array<char, 256> name{};
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDeviceGetName(name.data(), name.size() - 1, device));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxPushCurrent(context));
  return name.data();
}

inline CUdeviceptr address(const dj::Tensor& tensor) {
  return reinterpret_cast<CUdeviceptr>(tensor.data());
}

inline std::size_t bytes(dj::DType dtype, const dj::Shape& shape) {
  return static_cast<std::size_t>(dj::element_count(shape)) * size_of(dtype);
}

inline std::size_t bytes(const dj::Tensor& tensor) { return bytes(tensor.dtype(), tensor.shape()); }

inline std::shared_ptr<void> allocate(std::size_t size) {
  CUdeviceptr memory = 0;
  check(cuMemAlloc(&memory, std::max<std::size_t>(size, 1)));
  return {reinterpret_cast<void*>(memory), [memory](void*) { cuMemFree(memory); }};
}

inline dj::Tensor uninitialised(dj::DType dtype, const dj::Shape& shape) {
  const std::shared_ptr<void> owner = allocate(bytes(dtype, shape));
  return {owner.get(), dtype, shape, {.device = dj::Device::cuda(), .owner = owner}};
}

/// Makes tensors of normal noise on the device. Each tensor repeats one buffer of random numbers,
/// which makes no difference to a kernel.
class Noise {
 public:
  explicit Noise(dj::DType dtype) : stretch_(draw(dtype)) {}

  dj::Tensor operator()(const dj::Shape& shape) {
    const dj::Tensor tensor = uninitialised(stretch_.dtype(), shape);
    // Each tensor starts elsewhere in the buffer, or attention's queries would equal its keys.
    const std::size_t skipped = ++made_ % 1024 * size_of(stretch_.dtype());
    const char* const source = static_cast<const char*>(stretch_.data()) + skipped;
    const std::size_t length = bytes(stretch_) - skipped;
    for (std::size_t at = 0; at < bytes(tensor); at += length) {
      check(cuMemcpyHtoD(address(tensor) + at, source, std::min(length, bytes(tensor) - at)));
    }
    check(cuCtxSynchronize());  // A copy may return with its transfer under way.
    return tensor;
  }

 private:
  static dj::Tensor draw(dj::DType dtype) {
    std::vector<float> values(1 << 20);
    std::mt19937 generator;
    std::normal_distribution<float> normal;
    std::ranges::generate(values, [&] { return normal(generator); });
    return dj::Runtime().jit([&](dj::Value x) { return dj::to(x, dtype); })(
        dj::Tensor(values.data(), {std::ssize(values)}));
  }

  dj::Tensor stretch_;
  std::size_t made_ = 0;
};

/// An allocator that reuses a released block for the next request of the same size, as PyTorch's
/// does. A captured call then adds only kernels to its graph, as the peers' calls do. Use it with
/// one stream only.
inline dj::Allocator reusing_allocator() {
  const auto blocks = std::make_shared<std::multimap<std::size_t, std::shared_ptr<void>>>();
  return [blocks](std::size_t size, dj::Device /*device*/, void* /*stream*/) {
    for (const auto& [its_size, block] : *blocks) {
      if (its_size == size && block.use_count() == 1) return block;
    }
    return blocks->emplace(size, allocate(size))->second;
  };
}

}  // namespace gpu_bench
