#pragma once

// One call from XLA: what it brings, and the threads, stream and memory that XLA lends to it.

#include <dropjit/runtime.hpp>

#include "xla_abi.hpp"

namespace dropjit::python::xla {

/// While it lives, it is the calling thread's `current` one.
class Call {
 public:
  explicit Call(const CallFrame& frame);
  ~Call();
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// A runtime's hooks are set once, and find the call that they serve here.
  static const Call& current();

  std::string_view attribute(std::string_view name) const;
  /// Views of XLA's buffers. A uint32 one whose last extent is 4 holds keys.
  std::vector<Tensor> arguments(Device device) const;
  std::vector<Tensor> results(Device device) const;

  /// The GPU that the call is for, and the stream there.
  Device gpu() const;
  void* stream() const;
  /// Memory on that GPU. It must be let go of before the call ends.
  std::shared_ptr<void> allocate(std::size_t bytes) const;

  /// A `ParallelFor` on the calling thread and those of XLA's pool.
  void parallel_for(int count, const std::function<void(int)>& task) const;

 private:
  /// Whether one of XLA's functions succeeded.
  bool succeeded(Failure* failure) const;
  /// Throws an `Error` with XLA's message unless it did.
  void require(std::string_view wanted, Failure* failure) const;

  const CallFrame& frame_;
  const Api& api_;
  const Call* outer_;
};

}  // namespace dropjit::python::xla
