#include "jit/emit/kernel.hpp"

namespace dropjit::jit {
namespace {

Stage make_stage(const Kernel& kernel, bool of_totals, std::vector<Ref> roots) {
  Stage stage;
  for (const Store& store : kernel.stores) {
    if ((kernel[store.value].rate == Rate::total) != of_totals) continue;
    stage.stores.push_back(store);
    roots.insert(roots.end(), {store.offset, store.value});
  }
  stage.instructions = slice(kernel, roots);
  std::erase_if(stage.instructions, [&](Ref ref) { return kernel[ref].rate < Rate::element; });
  return stage;
}

}  // namespace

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
    if (!needed[ref] || kernel[ref].op == Op::sum) continue;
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

std::vector<Ref> sums(const Kernel& kernel) {
  std::vector<Ref> refs;
  for (Ref ref = 0; ref < kernel.instructions.size(); ++ref) {
    if (kernel[ref].op == Op::sum) refs.push_back(ref);
  }
  return refs;
}

Stage element_stage(const Kernel& kernel) {
  std::vector<Ref> addends;
  for (const Ref sum : sums(kernel)) addends.push_back(kernel[sum].operands[0]);
  return make_stage(kernel, false, addends);
}

Stage total_stage(const Kernel& kernel) { return make_stage(kernel, true, {}); }

}  // namespace dropjit::jit
