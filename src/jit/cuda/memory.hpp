#pragma once

#include <memory>

#include "jit/cuda/driver.hpp"
#include "jit/process/fork_gate.hpp"

namespace dropjit::jit::cuda {

/// Device memory for a host that passes no allocator. Memory is allocated and freed in stream
/// order, so neither waits for the device. The pool lives for as long as any of its memory is in
/// use.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  explicit Pool(const Gpu& gpu);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  /// Creates the driver's pool, unless it exists already. The device's primary context must be
  /// current.
  void open();

  /// Allocates memory on `stream`. It is freed on the same stream, which must outlive it. Memory
  /// that is allocated under capture belongs to the graph, and must be freed before the capture
  /// ends.
  std::shared_ptr<void> allocate(std::size_t bytes, const StreamScope& stream);

 private:
  int device_;
  Handle context_;
  bool supported_;
  ForkSafeMutex mutex_;
  Handle pool_ = nullptr;
};

/// Frees the memory, from any pool, that could not be freed on `stream` earlier because of a
/// capture. Other streams' memory is left alone, since those streams may have been destroyed, or be
/// about to be captured.
void free_deferred(const StreamScope& stream);

}  // namespace dropjit::jit::cuda
