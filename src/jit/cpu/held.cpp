#include "jit/cpu/held.hpp"

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit::cpu {

std::int64_t HeldRows::bytes(const std::vector<Pass>& passes) const {
  std::int64_t bytes = 0;
  for (const Pass& pass : passes) {
    for (const Ref ref : pass.held) bytes += rows_ * row_bytes(ref);
  }
  return bytes;
}

std::int64_t HeldRows::row_bytes(Ref ref) const {
  const std::int64_t columns = divide_up(kernel_.widest, column_granule) * column_granule;
  return columns * bit_width(kernel_[ref].type) / 8;
}

void HeldRows::allocate(const Scope& launch, Room& room, const Pass& pass) const {
  for (const Ref ref : pass.held) room.allocate(launch, rows_of(ref), rows_ * row_bytes(ref));
}

void HeldRows::hold(const Scope& vector, const Pass& pass) const {
  for (const Ref ref : pass.held) access(vector, "held.ll#hold", ref);
}

void HeldRows::recall(const Scope& vector, const Pass& pass) const {
  for (const Ref ref : pass.recalled) access(vector, "held.ll#recall", ref);
}

void HeldRows::access(const Scope& vector, std::string_view part, Ref ref) const {
  const Scalar type = kernel_[ref].type;
  const std::string name = vector.name(ref);
  const auto byte = [&] {
    vector.print(type == Scalar::boolean ? "held.ll#byte_of_boolean" : "held.ll#byte_of_number",
                 {{"name", name}, {"element_bytes", bit_width(type) / 8}});
  };
  vector.print(part, {{"name", name},
                      {"byte", byte},
                      {"held", rows_of(ref)},
                      {"row_bytes", row_bytes(ref)},
                      {"row_in_band", rows_ > 1 ? vector.row() + ".in_band" : "0"},
                      {"vector", type_name(type, vector.lanes())}});
}

}  // namespace dropjit::jit::cpu
