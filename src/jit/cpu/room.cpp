#include "jit/cpu/room.hpp"

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {

void Room::allocate(const Scope& launch, const std::string& name, std::int64_t bytes) {
  constexpr std::int64_t max_stack_bytes = std::int64_t{96} << 10;
  bytes = divide_up(bytes, 64) * 64;
  const bool fits_stack = on_stack_ + bytes <= max_stack_bytes;
  launch.print(fits_stack ? "room.ll#on_stack" : "room.ll#in_scratch",
               {{"name", name}, {"bytes", bytes}, {"offset", in_scratch_}});
  (fits_stack ? on_stack_ : in_scratch_) += bytes;
}

}  // namespace dropjit::jit::cpu
