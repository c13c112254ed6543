#include "jit/emit/kernel.hpp"

#include <algorithm>
#include <bit>

#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {

std::int64_t Accumulators::used_by(std::int64_t terms) const {
  const std::int64_t needed = std::clamp<std::int64_t>(divide_up(terms, run), 1, count);
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(needed)));
}

int bit_width(Scalar type) {
  switch (type) {
    case Scalar::boolean: return 1;
    case Scalar::u8:
    case Scalar::i8: return 8;
    case Scalar::u16:
    case Scalar::i16: return 16;
    case Scalar::u32:
    case Scalar::i32:
    case Scalar::f32: return 32;
    case Scalar::pair: return 128;
    default: return 64;
  }
}

std::vector<Ref> slice(const Kernel& kernel, std::span<const Ref> roots) {
  std::vector<bool> needed(kernel.instructions.size());
  for (const Ref root : roots) needed[root] = true;
  for (Ref ref = needed.size(); ref-- > 0;) {
    if (!needed[ref] || kernel[ref].op == Op::reduce || kernel[ref].op == Op::total) continue;
    for (const Ref operand : kernel[ref].operands) needed[operand] = true;
  }
  std::vector<Ref> refs;
  for (Ref ref = 0; ref < needed.size(); ++ref) {
    if (needed[ref]) refs.push_back(ref);
  }
  return refs;
}

std::optional<Ref> run_start(const Kernel& kernel, Ref ref) {
  if (kernel[ref].op != Op::ramp) return std::nullopt;
  const Instruction& step = kernel[kernel[ref].operands[1]];
  if (step.op != Op::constant || step.immediate != 1) return std::nullopt;
  return kernel[ref].operands[0];
}

bool is_only_an_address(const Kernel& kernel, Ref ref) {
  const auto computes_with = [&](const Instruction& user) {
    return user.op != Op::load && std::ranges::count(user.operands, ref) != 0;
  };
  return run_start(kernel, ref) && std::ranges::none_of(kernel.instructions, computes_with) &&
         std::ranges::count(kernel.stores, ref, &Store::value) == 0;
}

bool ends_on(const Kernel& kernel, std::int64_t columns) {
  return columns <= column_granule && kernel[kernel.column_end].zero_bits >=
                                          std::countr_zero(static_cast<std::uint64_t>(columns));
}

std::vector<Ref> all_of(const Kernel& kernel, Op op) {
  std::vector<Ref> refs;
  for (Ref ref = 0; ref < kernel.instructions.size(); ++ref) {
    if (kernel[ref].op == op) refs.push_back(ref);
  }
  return refs;
}

}  // namespace dropjit::jit
