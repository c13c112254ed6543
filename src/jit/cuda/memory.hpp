#pragma once

#include <memory>
#include <vector>

#include "jit/cuda/driver.hpp"
#include "jit/process/fork_gate.hpp"

namespace dropjit::jit::cuda {

/// Device memory for a host that brings no allocator. It is taken and given back in stream order,
/// so neither waits for the device. It lives for as long as any of its memory is in use.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  explicit Pool(const Gpu& gpu);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Creates the driver's pool if that is yet to be done, which it cannot be under capture. The
  /// device's primary context must be current, here and in `allocate`.
  void open();

  /// Memory that is freed on `stream` too, which must outlive it. What is allocated under capture
  /// belongs to the graph, and must be freed before the capture ends.
  std::shared_ptr<void> allocate(std::size_t bytes, Handle stream);

 private:
  struct Allocation {
    DevicePointer address = 0;
    Handle stream = nullptr;
    bool of_graph = false;
  };

  void free(const Allocation& allocation) noexcept;
  void free_deferred(Handle stream);

  int device_;
  Handle context_;
  bool supported_;
  ForkSafeMutex mutex_;
  Handle pool_ = nullptr;
  std::vector<Allocation> deferred_;  // Let go of under capture, where only a graph's can be freed.
};

}  // namespace dropjit::jit::cuda
