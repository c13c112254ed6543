#include "jit/cpu/arithmetic.hpp"

namespace dropjit::jit::cpu {
namespace {

std::string_view opcode(Op op, Scalar type) {
  const auto by_type = [&](std::string_view real, std::string_view with_sign,
                           std::string_view without) {
    if (is_float(type)) return real;
    return is_signed(type) ? with_sign : without;
  };
  switch (op) {
    case Op::add: return is_float(type) ? "fadd" : "add";
    case Op::subtract: return is_float(type) ? "fsub" : "sub";
    case Op::multiply: return is_float(type) ? "fmul" : "mul";
    case Op::divide: return is_float(type) ? "fdiv" : "udiv";
    case Op::remainder: return "urem";
    case Op::bit_and: return "and";
    case Op::bit_or: return "or";
    case Op::bit_xor: return "xor";
    case Op::shift_left: return "shl";
    case Op::shift_right: return is_signed(type) ? "ashr" : "lshr";
    case Op::less: return by_type("fcmp olt", "icmp slt", "icmp ult");
    case Op::less_equal: return by_type("fcmp ole", "icmp sle", "icmp ule");
    case Op::equal: return is_float(type) ? "fcmp oeq" : "icmp eq";
    default: fail<Error>("the LLVM printer met instruction {} out of place", static_cast<int>(op));
  }
}

std::string_view conversion(Scalar from, Scalar to) {
  if (is_float(from) && is_float(to)) return to == Scalar::f64 ? "fpext" : "fptrunc";
  if (is_float(from)) return is_signed(to) ? "fptosi" : "fptoui";
  if (is_float(to)) return is_signed(from) ? "sitofp" : "uitofp";
  if (bit_width(to) == bit_width(from)) return "bitcast";
  if (bit_width(to) < bit_width(from)) return "trunc";
  return is_signed(from) ? "sext" : "zext";
}

std::vector<Slot> slots_to_combine(Op op, Scalar type, int lanes) {
  const char* maximum =
      is_float(type) ? "arithmetic.ll#float_maximum" : "arithmetic.ll#integer_maximum";
  return {{"combine", op == Op::add ? "arithmetic.ll#add" : maximum},
          {"type", type_name(type)},
          {"vector", type_name(type, lanes)},
          {"flags", type_name(Scalar::boolean, lanes)},
          {"add", std::string(opcode(Op::add, type))},
          {"less", std::string(opcode(Op::less, type))}};
}

/// Calls a function from templates/llvm/helpers. Helpers take and return vectors, so a scalar is
/// passed and returned as a vector of one lane.
void call_helper(Scope& scope, Ref ref, std::string_view helper) {
  const Instruction& instruction = scope.kernel()[ref];
  const int lanes = scope.lanes();
  const std::string result = scope.name(ref);
  std::vector<std::string> arguments;
  for (const Ref operand : instruction.operands) {
    const std::string type = vector_type(scope.kernel()[operand].type, lanes);
    std::string value = scope.value(operand);
    if (lanes == 1) {
      value = text("{}.in{}", result, arguments.size());
      scope.define(value, "insertelement {} poison, {}, i64 0", type, scope.typed(operand));
    }
    arguments.push_back(text("{} {}", type, value));
  }
  if (instruction.op == Op::philox) {
    arguments.push_back(text("<{} x i64> splat (i64 {})", lanes, instruction.immediate));
  }
  const std::string type = vector_type(instruction.type, lanes);
  const bool is_scalar = lanes == 1 && instruction.type != Scalar::pair;
  scope.define(is_scalar ? result + ".lane" : result, "call {} {}({})", type,
               scope.helpers().function(helper, lanes), join(arguments));
  if (is_scalar) scope.define(result, "extractelement {} {}.lane, i64 0", type, result);
}

/// Calls a helper that works on exactly one SIMD register. The scope's vectors may be several
/// registers wide, so this prints a call for each register and joins the results.
void call_by_register(Scope& scope, Ref ref, std::string_view helper) {
  const Instruction& instruction = scope.kernel()[ref];
  const int lanes = scope.helpers().processor().lanes;
  const auto slots = [&](Scalar type, int first) -> std::vector<Slot> {
    return {{"vector", type_name(type, scope.lanes())},
            {"register", type_name(type, lanes)},
            {"vector_suffix", type_suffix(type, scope.lanes())},
            {"register_suffix", type_suffix(type, lanes)},
            {"first", first}};
  };
  std::string so_far = "poison";
  for (int first = 0; first < scope.lanes(); first += lanes) {
    const std::string name = text("{}.from{}", scope.name(ref), first);
    std::vector<std::string> arguments;
    for (const Ref operand : instruction.operands) {
      const Scalar type = scope.kernel()[operand].type;
      const std::string part = text("{}.in{}", name, arguments.size());
      scope.print("vectors.ll#take_register", {{"name", part}, {"whole", scope.value(operand)}},
                  slots(type, first));
      arguments.push_back(type_name(type, lanes) + " " + part);
    }
    scope.define(name, "call {} {}({})", type_name(instruction.type, lanes),
                 scope.helpers().function(helper, lanes), join(arguments));
    const std::string more = first + lanes == scope.lanes() ? scope.name(ref) : name + ".joined";
    scope.print("vectors.ll#put_register", {{"name", more}, {"whole", so_far}, {"part", name}},
                slots(instruction.type, first));
    so_far = more;
  }
}

void print_narrow_bfloat16(Scope& scope, Ref ref) {
  const Processor& processor = scope.helpers().processor();
  if (processor.narrows_bfloat16 && scope.lanes() % processor.lanes == 0) {
    return call_by_register(scope, ref, "narrow_register_to_bfloat16");
  }
  call_helper(scope, ref, "narrow_bfloat16");
}

bool would_round_twice(const Scope& scope, const Instruction& convert) {
  return !scope.helpers().processor().rounds_int64_once && convert.type == Scalar::f32 &&
         scope.kernel()[convert.operands[0]].type == Scalar::i64;
}

/// A pair holds two vectors, even in a scalar scope.
void print_half_of_pair(const Scope& scope, Ref ref, int half) {
  const std::string result = scope.name(ref);
  const bool is_scalar = scope.lanes() == 1;
  scope.define(is_scalar ? result + ".lane" : result, "extractvalue {} {}, {}",
               vector_type(Scalar::pair, scope.lanes()),
               scope.name(scope.kernel()[ref].operands[0]), half);
  if (is_scalar) scope.define(result, "extractelement <1 x i64> {}.lane, i64 0", result);
}

}  // namespace

void print_arithmetic(Scope& scope, Ref ref) {
  const Instruction& instruction = scope.kernel()[ref];
  switch (instruction.op) {
    case Op::first: return print_half_of_pair(scope, ref, 0);
    case Op::second: return print_half_of_pair(scope, ref, 1);
    case Op::philox: return call_helper(scope, ref, "philox");
    case Op::widen_float16: return call_helper(scope, ref, "widen_float16");
    case Op::narrow_float16: return call_helper(scope, ref, "narrow_float16");
    case Op::narrow_bfloat16: return print_narrow_bfloat16(scope, ref);
    case Op::convert:
      if (would_round_twice(scope, instruction)) return call_helper(scope, ref, "int64_to_float");
      break;
    case Op::scale: return call_by_register(scope, ref, "scale_register");
    default: break;
  }

  // The first use of an operand may print a splat. C++ leaves the order of a call's arguments open,
  // so evaluate the operands here, where their order is fixed.
  const std::vector<Ref>& operands = instruction.operands;
  std::vector<std::string> typed;
  typed.reserve(operands.size());
  for (const Ref operand : operands) typed.push_back(scope.typed(operand));
  const std::string result = scope.name(ref);
  const std::string type = type_name(instruction.type, scope.lanes());
  const Scalar from = scope.kernel()[operands.at(0)].type;
  const auto call_intrinsic = [&](std::string_view intrinsic) {
    scope.define(result, "call {} @llvm.{}.{}({})", type, intrinsic,
                 type_suffix(instruction.type, scope.lanes()), join(typed));
  };
  switch (instruction.op) {
    case Op::fma: return call_intrinsic("fma");
    case Op::sqrt: return call_intrinsic("sqrt");
    case Op::maximum:
      return print_combine(scope, slots_to_combine(Op::maximum, from, scope.lanes()), result,
                           scope.value(operands[0]), scope.value(operands[1]));
    case Op::select: return scope.define(result, "select {}", join(typed));
    case Op::bitcast: return scope.define(result, "bitcast {} to {}", typed[0], type);
    case Op::convert:
      return scope.define(result, "{} {} to {}", conversion(from, instruction.type), typed[0],
                          type);
    default:
      return scope.define(result, "{} {}, {}", opcode(instruction.op, from), typed[0],
                          scope.value(operands.at(1)));
  }
}

std::vector<Slot> combine_slots(const Instruction& reduction, int lanes) {
  return slots_to_combine(static_cast<Op>(reduction.immediate), reduction.type, lanes);
}

void print_combine(const Scope& scope, std::span<const Slot> slots, const std::string& result,
                   const std::string& a, const std::string& b) {
  scope.print("arithmetic.ll#combine", {{"name", result}, {"a", a}, {"b", b}}, slots);
}

}  // namespace dropjit::jit::cpu
