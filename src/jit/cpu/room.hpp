#pragma once

// Where a kernel's large arrays lie: templates/llvm/room.ll.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

/// The size limit for a kernel's held rows. Its transposed copies have a separate limit of the same
/// size.
inline constexpr std::int64_t max_room_bytes = std::int64_t{4} << 20;

/// Places a kernel's large arrays: on the stack up to a limit, since the host's threads may have
/// small stacks, and after that in the thread's scratch memory.
class Room {
 public:
  /// Defines `name` as the address of a new array of `bytes` bytes.
  void allocate(const Scope& launch, const std::string& name, std::int64_t bytes);

  std::size_t scratch_bytes() const { return static_cast<std::size_t>(in_scratch_); }

 private:
  std::int64_t on_stack_ = 0;
  std::int64_t in_scratch_ = 0;
};

}  // namespace dropjit::jit::cpu
