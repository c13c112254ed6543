#include "jit/cpu/instructions.hpp"

#include "jit/cpu/arithmetic.hpp"
#include "jit/cpu/memory.hpp"
#include "jit/cpu/vectors.hpp"

namespace dropjit::jit::cpu {

void print_instruction(Scope& scope, Ref ref) {
  const Instruction& instruction = scope.kernel()[ref];
  switch (instruction.op) {
    case Op::constant:
    case Op::tile:
    case Op::row:
    case Op::reduce: return;
    case Op::word:
      return print_launch_word(scope, scope.name(ref), type_name(instruction.type),
                               instruction.immediate);
    case Op::ramp: return print_ramp(scope, ref);
    case Op::load:
      return print_load(scope, scope.name(ref), scope.kernel().buffers[instruction.immediate],
                        instruction.operands[0]);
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
