#include "jit/cuda/spelling.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

/// The names that a value cannot have, because the skeletons, the helpers or C++ use them.
constexpr std::string_view reserved =
    " team has_tile tile height width down across busy row column count element max_threads scratch"
    " aligned wide trip trips thread exchange is_last lane lanes turn owner"
    " is_aligned hand_over take_over keep_row"
    " u8 i8 u16 i16 u32 i32 u64 i64 f32 f64 bits_as load_run store_run store_strided philox"
    " keep_block keep_run reduce_along_x reduce_along_y reduce_blocks step block max min"
    " block_terms word_run"
    " widen_float16 narrow_float16 narrow_bfloat16"
    " wrapping_add wrapping_subtract wrapping_multiply linux unix assert"
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl const"
    " constexpr continue decltype default delete do double else enum explicit export extern false"
    " float for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr"
    " operator or or_eq private protected public register return short signed sizeof static struct"
    " switch template this throw true try typedef typeid typename union unsigned using virtual void"
    " volatile while xor xor_eq ";

std::string integer_literal(Scalar type, std::uint64_t bits) {
  if (type == Scalar::boolean) return bits != 0 ? "true" : "false";
  const int spare = 64 - bit_width(type);
  const std::int64_t value = static_cast<std::int64_t>(bits << spare) >> spare;
  constexpr std::int64_t small = std::int64_t{1} << 31;
  if (!is_signed(type) || value <= -small) {
    const std::string digits = bits < 0x10000 ? text("{}", bits) : text("{:#x}", bits);
    return type == Scalar::u32 ? digits + "u" : text("{}({})", spell(type), digits);
  }
  return type == Scalar::i32 && value >= 0 ? text("{}", value) : text("{}({})", spell(type), value);
}

/// The text of a value that needs no variable of its own, or "" for any other value.
std::string in_place(const Instruction& instruction) {
  if (instruction.op == Op::tile) return "tile";
  if (instruction.op == Op::row) return "row";
  if (instruction.op != Op::constant || is_float(instruction.type)) return {};
  return integer_literal(instruction.type, instruction.immediate);
}

std::string_view symbol(Op op) {
  switch (op) {
    case Op::add: return "+";
    case Op::subtract: return "-";
    case Op::multiply: return "*";
    case Op::divide: return "/";
    case Op::remainder: return "%";
    case Op::bit_and: return "&";
    case Op::bit_or: return "|";
    case Op::bit_xor: return "^";
    case Op::shift_left: return "<<";
    case Op::shift_right: return ">>";
    case Op::less: return "<";
    case Op::less_equal: return "<=";
    case Op::equal: return "==";
    default: fail<Error>("CUDA: operation {} is not an operator", static_cast<int>(op));
  }
}

}  // namespace

std::string_view spell(Scalar type) {
  constexpr std::array names{"bool", "u8",  "i8",  "u16", "i16", "u32",
                             "i32",  "u64", "i64", "f32", "f64", "Pair"};
  return names.at(static_cast<std::size_t>(type));
}

Spelling::Spelling(const Kernel& kernel, Helpers& helpers)
    : kernel_(kernel), helpers_(helpers), words_(kernel.words) {
  for (const Buffer& buffer : kernel.buffers) {
    buffers_.push_back(fresh(buffer.name));
    if (words_[buffer.word].empty()) words_[buffer.word] = buffers_.back();
  }
  for (std::size_t index = 0; index < words_.size(); ++index) {
    if (words_[index].empty()) words_[index] = fresh(text("word{}", index));
  }
  for (const Instruction& instruction : kernel.instructions) {
    values_.push_back(in_place(instruction));
    if (!values_.back().empty()) continue;
    const std::string_view unnamed = instruction.op == Op::constant ? "constant" : "value";
    values_.back() = fresh(instruction.name.empty() ? unnamed : instruction.name);
  }
}

std::string Spelling::fresh(std::string_view wanted) {
  std::string name(wanted);
  const bool is_reserved = reserved.find(text(" {} ", wanted)) != std::string_view::npos;
  for (int number = 1; (number == 1 && is_reserved) || !taken_.insert(name).second; ++number) {
    name = text("{}_{}", wanted, number);
  }
  return name;
}

std::string Spelling::define(Ref ref) {
  const Instruction& instruction = kernel_[ref];
  if (!in_place(instruction).empty()) return {};
  if (instruction.op == Op::ramp) {
    return define(ref, ramp_at(ref, arithmetic(Op::add, kernel_.index, "column",
                                               text("{}(element)", spell(kernel_.index)))));
  }
  std::string line = define(ref, expression(instruction));
  if (instruction.op == Op::constant) {
    const std::uint64_t bits = instruction.immediate;
    line.insert(line.size() - 1,
                instruction.type == Scalar::f32
                    ? text("  // {}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)))
                    : text("  // {}", std::bit_cast<double>(bits)));
  }
  return line;
}

std::string Spelling::define(Rate rate, std::size_t pass) {
  std::string lines;
  for (Ref ref = 0; ref < kernel_.instructions.size(); ++ref) {
    const Instruction& instruction = kernel_[ref];
    if (instruction.rate == rate && instruction.pass == pass && instruction.op != Op::reduce) {
      lines += define(ref);
    }
  }
  return lines;
}

std::string Spelling::define(Ref ref, std::string_view expression) const {
  return text("const {} {} = {};\n", spell(kernel_[ref].type), values_[ref], expression);
}

std::string Spelling::ramp_at(Ref ramp, const std::string& column) {
  const Scalar type = kernel_[ramp].type;
  const Ref start = kernel_[ramp].operands[0];
  std::string distance = type == kernel_.index ? column : text("{}({})", spell(type), column);
  if (!run_start(kernel_, ramp)) {
    distance = arithmetic(Op::multiply, type, values_[kernel_[ramp].operands[1]], distance);
  }
  const bool from_zero = kernel_[start].op == Op::constant && kernel_[start].immediate == 0;
  return from_zero ? distance : arithmetic(Op::add, type, values_[start], distance);
}

std::string Spelling::address(std::size_t buffer, Ref ramp) {
  // Add the terms to the pointer one by one, so that the compiler can turn the constant distances
  // between runs into immediate offsets.
  const std::string& start = values_[kernel_[ramp].operands[0]];
  if (run_start(kernel_, ramp)) return text("{} + {} + column", buffers_[buffer], start);
  return text("{} + {}", buffers_[buffer], ramp_at(ramp, "column"));
}

std::string Spelling::terms_of(const Instruction& reduction) {
  use("terms");
  return text("Terms<{}, {}>", combiner(static_cast<Op>(reduction.immediate)),
              spell(reduction.type));
}

std::string Spelling::arithmetic(Op op, Scalar type, const std::string& a, const std::string& b) {
  if (is_float(type) || type == Scalar::u32 || type == Scalar::u64) {
    return text("{} {} {}", a, symbol(op), b);
  }
  if (op == Op::shift_left) return text("{}(u64({}) << {})", spell(type), a, b);
  use("wrapping");
  const std::string_view name = op == Op::add        ? "add"
                                : op == Op::subtract ? "subtract"
                                                     : "multiply";
  return text("wrapping_{}({}, {})", name, a, b);
}

std::string Spelling::expression(const Instruction& instruction) {
  const auto operand = [&](std::size_t index) -> const std::string& {
    return values_[instruction.operands[index]];
  };
  const std::string_view type = spell(instruction.type);
  const bool single = instruction.type == Scalar::f32;
  switch (const Op op = instruction.op) {
    case Op::constant:
      return text("{}<{}>({:#x}{})", use("bits_as"), type, instruction.immediate,
                  single ? "u" : "ull");
    case Op::word:
      if (instruction.type == Scalar::boolean) {
        return text("u64({}) & 1", words_[instruction.immediate]);
      }
      if (!is_float(instruction.type)) return text("{}({})", type, words_[instruction.immediate]);
      return text("{}<{}>({})", use("bits_as"), type, words_[instruction.immediate]);

    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::shift_left: return arithmetic(op, instruction.type, operand(0), operand(1));
    case Op::divide:
    case Op::remainder:
      if (is_signed(instruction.type)) {  // Neither is negative, and unsigned division is cheaper.
        return text("{0}(u{1}({2}) {3} u{1}({4}))", type, bit_width(instruction.type), operand(0),
                    symbol(op), operand(1));
      }
      [[fallthrough]];
    default: return text("{} {} {}", operand(0), symbol(op), operand(1));
    case Op::maximum: return text("{}::of({}, {})", combiner(op), operand(0), operand(1));
    case Op::fma:
      return text("{}({}, {}, {})", single ? "__fmaf_rn" : "__fma_rn", operand(0), operand(1),
                  operand(2));
    case Op::sqrt: return text("{}({})", single ? "__fsqrt_rn" : "__dsqrt_rn", operand(0));
    case Op::select: return text("{} ? {} : {}", operand(0), operand(1), operand(2));

    case Op::convert: return text("{}({})", type, operand(0));
    case Op::bitcast: return text("{}<{}>({})", use("bits_as"), type, operand(0));
    case Op::widen_float16: return text("widen_{}({})", use("float16"), operand(0));
    case Op::narrow_float16: return text("narrow_{}({})", use("float16"), operand(0));
    case Op::narrow_bfloat16: return text("narrow_{}({})", use("bfloat16"), operand(0));

    case Op::first: return operand(0) + ".first";
    case Op::second: return operand(0) + ".second";
    case Op::philox:
      return text("{}({}, {}, {})", use("philox"), operand(0), operand(1), instruction.immediate);
    case Op::load: return text("{}[{}]", buffers_[instruction.immediate], operand(0));
  }
}

std::string_view Spelling::combiner(Op op) {
  use("combine");
  return op == Op::add ? "Add" : "Maximum";
}

}  // namespace dropjit::jit::cuda
