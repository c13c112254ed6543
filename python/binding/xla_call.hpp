#pragma once

// One call from XLA: its buffers and attributes, and the threads, stream and memory that XLA lends.

#include <dropjit/runtime.hpp>

#include "xla_abi.hpp"

namespace dropjit::python::xla {

/// Wraps XLA's call frame. For its lifetime, it is the calling thread's `current()` call.
class Call {
 public:
  explicit Call(const CallFrame& frame);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// The call that this thread is serving. A runtime's allocator and `parallel_for` are set only
  /// once, so they use this to find each call's resources.
  static const Call& current();

  std::string_view attribute(std::string_view name) const;
  /// Views of XLA's buffers. A uint32 buffer whose last extent is 4 holds keys.
  std::vector<Tensor> arguments(Device device) const;
  std::vector<Tensor> results(Device device) const;

  /// The GPU that the call runs on, and XLA's stream on that GPU.
  Device gpu() const;
  void* stream() const;
  /// Allocates on that GPU. The memory must be released before the call ends.
  std::shared_ptr<void> allocate(std::size_t bytes) const;

  /// A `ParallelFor` on the calling thread and those of XLA's pool.
  void parallel_for(int count, const std::function<void(int)>& task) const;

 private:
  /// Whether one of XLA's functions succeeded, given its result. Destroys any `failure`.
  bool succeeded(Failure* failure) const;
  /// Throws an `Error` with XLA's message if `failure` is not null.
  void require(std::string_view wanted, Failure* failure) const;

  const CallFrame& frame_;
  const Api& api_;
  const Call* outer_;
};

}  // namespace dropjit::python::xla
