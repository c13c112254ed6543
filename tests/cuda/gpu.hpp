#pragma once

// The CUDA calls that the tests make themselves, as a host application would. They work on a GPU
// and on the stand-in. None leaves a context current, since the library must set its own.

#include <cuda.h>
#include <dropjit/dropjit.hpp>

#include <functional>
#include <memory>

namespace gpu {

/// Throws unless `status` is success.
void check(CUresult status);

int device_count();
/// Runs `action` with a device's primary context current.
void on_device(int index, const std::function<void()>& action);

/// Device memory from `cuMemAlloc`.
std::shared_ptr<void> allocate(std::size_t bytes, int index = 0);

/// A copy with the same strides, and the same address modulo 16.
dropjit::Tensor to_device(const dropjit::Tensor& host, int index = 0);
/// A copy with the same strides, taken once the default stream is done.
dropjit::Tensor to_host(const dropjit::Tensor& device);
/// Copies between host and device all the memory from the lowest element to the highest. The
/// tensors must have the same strides.
void copy(const dropjit::Tensor& from, const dropjit::Tensor& to);

/// A row-major host tensor of values that are the same on every run. Floats lie within 4 of 0.
dropjit::Tensor sample(dropjit::DType dtype, const dropjit::Shape& shape, unsigned seed = 0);
/// Whether two tensors have the same shape and bits, wherever they are.
bool same(const dropjit::Tensor& a, const dropjit::Tensor& b);

/// Runs `action` on a new thread, waits for it, and throws what it threw.
void on_another_thread(const std::function<void()>& action);
/// Sets the calling thread's capture mode, and gives the one that it had.
CUstreamCaptureMode exchange_mode(CUstreamCaptureMode mode);

/// A captured graph, ready to be launched.
using Graph = std::shared_ptr<CUgraphExec_st>;

/// A stream. Unless `flags` says so, it does not wait for the default one.
class Stream {
 public:
  explicit Stream(int index = 0, CUstream_flags flags = CU_STREAM_NON_BLOCKING);
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  dropjit::CallOptions options() const { return {.stream = stream_}; }
  void wait() const;
  /// Captures the launches of `calls`. Even if `calls` throws, ending the capture must succeed.
  Graph capture(const std::function<void()>& calls,
                CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL) const;
  /// Launches `graph`, and waits for it.
  void replay(const Graph& graph) const;

 private:
  int index_;
  CUstream stream_ = nullptr;
};

}  // namespace gpu
