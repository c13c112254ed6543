#pragma once

// Where a kernel's large arrays lie: templates/llvm/room.ll.

#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

/// The most that a kernel's held rows take, and the most that its transposed ones do.
inline constexpr std::int64_t max_room_bytes = std::int64_t{4} << 20;

/// Hands out the stack, which a host may have made small, and then the thread's scratch memory.
class Room {
 public:
  /// Defines `name` as the address of so many bytes.
  void allocate(const Scope& launch, const std::string& name, std::int64_t bytes);

  std::size_t scratch_bytes() const { return static_cast<std::size_t>(in_scratch_); }

 private:
  std::int64_t on_stack_ = 0;
  std::int64_t in_scratch_ = 0;
};

}  // namespace dropjit::jit::cpu
