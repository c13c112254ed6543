#include "jit/cpu/instructions.hpp"

#include "jit/cpu/arithmetic.hpp"
#include "jit/cpu/memory.hpp"

namespace dropjit::jit::cpu {

void print_instruction(Scope& scope, Ref ref) {
  const Instruction& instruction = scope.kernel()[ref];
  const std::vector<Ref>& operands = instruction.operands;
  switch (instruction.op) {
    case Op::constant:
    case Op::tile:
    case Op::row:
    case Op::reduce: return;
    case Op::word:
      return print_launch_word(scope, scope.name(ref), type_name(instruction.type),
                               instruction.immediate);
    case Op::ramp:
      return scope.print("vectors.ll#ramp", {{"name", scope.name(ref)},
                                             {"start", scope.name(operands[0])},
                                             {"step", scope.name(operands[1])},
                                             {"steps", scope.value(operands[1])}});
    case Op::load:
      return print_load(scope, scope.name(ref), scope.kernel().buffers[instruction.immediate],
                        operands[0]);
    case Op::load_bits: return print_load_bits(scope, ref);
    default: return print_arithmetic(scope, ref);
  }
}

void print_row_values(Scope& row, const std::vector<Ref>& roots) {
  for (const Ref ref : slice(row.kernel(), roots)) {
    if (row.kernel()[ref].rate == Rate::row) print_instruction(row, ref);
  }
}

}  // namespace dropjit::jit::cpu
