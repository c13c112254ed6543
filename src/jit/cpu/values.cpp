#include "jit/cpu/values.hpp"

#include <bit>

#include "jit/emit/template.hpp"

namespace dropjit::jit::cpu {
namespace {

/// Floats are written as bits, which no locale can touch. LLVM wants a float's as a double's.
std::string literal(Scalar type, std::uint64_t bits) {
  if (type == Scalar::boolean) return bits != 0 ? "true" : "false";
  if (type == Scalar::f32) {
    const auto single = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    bits = std::bit_cast<std::uint64_t>(static_cast<double>(single));
  }
  if (is_float(type)) return text("0x{:016X}", bits);
  const int spare = 64 - bit_width(type);
  return text("{}", static_cast<std::int64_t>(bits << spare) >> spare);
}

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

/// Helpers take vectors even for one lane, so that one template serves all widths.
std::string vector_of(Scalar type, int lanes) { return text("<{} x {}>", lanes, type_name(type)); }

std::string pair_of(int lanes) { return text("{{ {0}, {0} }}", vector_of(Scalar::u64, lanes)); }

std::string_view helper_name(Op op) {
  switch (op) {
    case Op::philox: return "philox";
    case Op::widen_float16: return "widen_float16";
    case Op::narrow_float16: return "narrow_float16";
    default: return "narrow_bfloat16";
  }
}

}  // namespace

std::string type_name(Scalar type, int lanes) {
  if (lanes > 1) return vector_of(type, lanes);
  if (is_float(type)) return type == Scalar::f32 ? "float" : "double";
  return text("i{}", bit_width(type));
}

std::string type_suffix(Scalar type, int lanes) {
  return text("{}{}{}", lanes > 1 ? text("v{}", lanes) : "", is_float(type) ? 'f' : 'i',
              bit_width(type));
}

std::string constant_vector(Scalar type, int lanes, const std::function<int(int)>& item) {
  std::vector<std::string> items;
  items.reserve(static_cast<std::size_t>(lanes));
  for (int lane = 0; lane < lanes; ++lane)
    items.push_back(text("{} {}", type_name(type), item(lane)));
  return "<" + join(items) + ">";
}

std::string counting_vector(Scalar type, int lanes) {
  return constant_vector(type, lanes, std::identity());
}

std::string loop(const std::string& name, const std::string& begin, const std::string& end,
                 std::int64_t step, const std::string& body) {
  return fill(
      "llvm/loop.ll",
      {{"name", name}, {"begin", begin}, {"end", end}, {"step", text("{}", step)}, {"body", body}});
}

std::string Helpers::function(std::string_view helper, int lanes) {
  std::string name = text("@{}.x{}", helper, lanes);
  if (!definitions_.contains(name)) definitions_.emplace(name, define(helper, lanes));
  return name;
}

std::string Helpers::define(std::string_view helper, int lanes) {
  Slots slots = {{"lanes", text("{}", lanes)},
                 {"i8", vector_of(Scalar::u8, lanes)},
                 {"i16", vector_of(Scalar::u16, lanes)},
                 {"i32", vector_of(Scalar::u32, lanes)},
                 {"i64", vector_of(Scalar::u64, lanes)},
                 {"i1", vector_of(Scalar::boolean, lanes)},
                 {"float", vector_of(Scalar::f32, lanes)},
                 {"pair", pair_of(lanes)}};
  if (helper == "keep_block") {
    slots["philox"] = function("philox", lanes);
    slots["word_count"] = text("{}", 2 * lanes);
    slots["words"] = vector_of(Scalar::u32, 2 * lanes);
    slots["flags"] = vector_of(Scalar::boolean, 2 * lanes);
    slots["low_words"] =
        constant_vector(Scalar::u32, 2 * lanes, [](int word) { return word & ~1; });
  } else if (helper.starts_with("draw")) {
    slots["keep_block"] = function("keep_block", lanes);
    slots["lane_numbers"] = counting_vector(Scalar::u64, lanes);
  }
  const bool native = processor_.converts_float16 && helper.ends_with("_float16");
  return fill(text("llvm/{}{}.ll", helper, native ? "_native" : ""), slots);
}

std::string Helpers::definitions() const {
  std::string all;
  for (const auto& [name, definition] : definitions_) all += "\n" + definition;
  return all;
}

Block Block::of_columns(int lanes, std::string tag) const {
  Block inner(kernel_, helpers_);
  inner.lanes_ = lanes;
  inner.tag_ = std::move(tag);
  inner.row_tag_ = row_tag_;
  return inner;
}

Block Block::of_rows(int lanes, const std::string& tag) const {
  Block inner = of_columns(lanes, tag);
  inner.own_ = Rate::row;
  inner.row_tag_ = tag;
  return inner;
}

std::string Block::name(Ref ref) const {
  const Instruction& instruction = kernel_[ref];
  switch (instruction.op) {
    case Op::constant: return literal(instruction.type, instruction.immediate);
    case Op::tile: return "%tile";
    case Op::row: return row();
    default: break;
  }
  const std::string& tag = instruction.rate == Rate::row ? row_tag_ : tag_;
  return jit::text("%{}.{}{}", instruction.name, ref, instruction.rate >= Rate::row ? tag : "");
}

std::string Block::value(Ref ref) {
  const Instruction& instruction = kernel_[ref];
  if (lanes_ == 1 || instruction.rate >= own_) return name(ref);
  if (instruction.op == Op::constant) {
    return jit::text("splat ({} {})", type_name(instruction.type), name(ref));
  }
  // Code generation hoists this out of the loop, if there is a register to spare.
  std::string result = jit::text("{}{}.all", name(ref), tag_);
  if (splats_.insert(ref).second) splat(result, instruction.type, name(ref));
  return result;
}

std::string Block::typed(Ref ref) {
  return type_name(kernel_[ref].type, lanes_) + " " + value(ref);
}

void Block::splat(const std::string& result, Scalar type, const std::string& scalar) {
  const std::string vector = type_name(type, lanes_);
  line("{}.one = insertelement {} poison, {} {}, i64 0", result, vector, type_name(type), scalar);
  line("{0} = shufflevector {1} {0}.one, {1} poison, {2} zeroinitializer", result, vector,
       type_name(Scalar::i32, lanes_));
}

void Block::combine(const std::string& result, Op op, Scalar type, int lanes, const std::string& a,
                    const std::string& b) {
  const std::string spelled = type_name(type, lanes);
  if (op == Op::add) return line("{} = {} {} {}, {}", result, opcode(op, type), spelled, a, b);

  // A NaN in `a` stays, and the test for one in `b` need not wait for `a`.
  const std::string flags = type_name(Scalar::boolean, lanes);
  const std::string larger = is_float(type) ? result + ".larger" : result;
  line("{}.less = {} {} {}, {}", result, opcode(Op::less, type), spelled, a, b);
  line("{0} = select {1} {2}.less, {3} {4}, {3} {5}", larger, flags, result, spelled, b, a);
  if (!is_float(type)) return;
  line("{0}.nan = fcmp uno {1} {2}, {2}", result, spelled, b);
  line("{0} = select {1} {0}.nan, {2} {3}, {2} {4}", result, flags, spelled, b, larger);
}

void Block::mask_lanes(const std::string& result, const std::string& first,
                       const std::string& end) {
  line("{}.left = sub i64 {}, {}", result, end, first);
  line("{0}.count = trunc i64 {0}.left to i32", result);
  splat(result + ".counts", Scalar::i32, result + ".count");
  line("{0} = icmp sgt {1} {0}.counts, {2}", result, type_name(Scalar::i32, lanes_),
       counting_vector(Scalar::i32, lanes_));
}

void Block::bound(const std::string& counter, std::int64_t step, const std::string& end) {
  line("{0}.limit = add i64 {0}, {1}", counter, step);
  line("{0}.end = call i64 @llvm.smin.i64(i64 {0}.limit, i64 {1})", counter, end);
}

void Block::count_rows(const std::string& counter) {
  const std::string type = type_name(Scalar::i64, lanes_);
  line("{0}.last = sub i64 {0}.end, 1", counter);
  splat(counter + ".lasts", Scalar::i64, counter + ".last");
  splat(counter + ".firsts", Scalar::i64, counter);
  line("{0}.rows = add {1} {0}.firsts, {2}", counter, type, counting_vector(Scalar::i64, lanes_));
  line("{0} = call {1} @llvm.smin.v{2}i64({1} {3}.rows, {1} {3}.lasts)", row(), type, lanes_,
       counter);
}

void Block::compute(Ref ref, const std::string& column) {
  const Instruction& instruction = kernel_[ref];
  const std::vector<Ref>& operands = instruction.operands;
  const std::string result = name(ref);
  const std::string type = type_name(instruction.type, lanes_);
  // Operands may print lines of their own, so they are gathered in a fixed order first.
  const auto all_typed = [&] {
    std::vector<std::string> list;
    list.reserve(operands.size());
    for (const Ref operand : operands) list.push_back(typed(operand));
    return join(list);
  };

  switch (instruction.op) {
    case Op::ramp: {
      const std::string step = value(operands[1]);
      line("{}.skip = mul i64 {}, {}", result, column, name(operands[1]));
      line("{0}.first = add i64 {0}.skip, {1}", result, name(operands[0]));
      splat(result + ".base", Scalar::i64, result + ".first");
      line("{}.lanes = mul {} {}, {}", result, type, step, counting_vector(Scalar::i64, lanes_));
      return line("{0} = add {1} {0}.base, {0}.lanes", result, type);
    }
    case Op::fma:
    case Op::sqrt:
      return line("{} = call {} @llvm.{}.{}({})", result, type,
                  instruction.op == Op::fma ? "fma" : "sqrt", type_suffix(instruction.type, lanes_),
                  all_typed());
    case Op::maximum: {
      const std::string left = value(operands[0]);
      return combine(result, Op::maximum, instruction.type, lanes_, left, value(operands[1]));
    }
    case Op::select: return line("{} = select {}", result, all_typed());
    case Op::bitcast: return line("{} = bitcast {} to {}", result, all_typed(), type);
    case Op::convert:
      return line("{} = {} {} to {}", result,
                  conversion(kernel_[operands[0]].type, instruction.type), all_typed(), type);
    case Op::first:
    case Op::second:
      line("{}{} = extractvalue {} {}, {}", result, lanes_ == 1 ? ".lane" : "", pair_of(lanes_),
           name(operands[0]), instruction.op == Op::first ? 0 : 1);
      if (lanes_ == 1) line("{0} = extractelement <1 x i64> {0}.lane, i64 0", result);
      return;
    case Op::philox:
    case Op::widen_float16:
    case Op::narrow_float16:
    case Op::narrow_bfloat16: return call_helper(ref);
    default: {
      const std::string left = typed(operands[0]);
      return line("{} = {} {}, {}", result, opcode(instruction.op, kernel_[operands[0]].type), left,
                  value(operands[1]));
    }
  }
}

void Block::call_helper(Ref ref) {
  const Instruction& instruction = kernel_[ref];
  const std::string result = name(ref);
  std::vector<std::string> arguments;
  for (const Ref operand : instruction.operands) {
    const std::string type = vector_of(kernel_[operand].type, lanes_);
    const std::string lane = jit::text("{}.in{}", result, arguments.size());
    if (lanes_ == 1) line("{} = insertelement {} poison, {}, i64 0", lane, type, typed(operand));
    arguments.push_back(type + " " + (lanes_ == 1 ? lane : value(operand)));
  }
  const std::string function = helpers_.function(helper_name(instruction.op), lanes_);
  if (instruction.op == Op::philox) {
    return line("{} = call {} {}({}, {} splat (i64 {}))", result, pair_of(lanes_), function,
                join(arguments), vector_of(Scalar::u64, lanes_), instruction.immediate);
  }
  const std::string type = vector_of(instruction.type, lanes_);
  line("{}{} = call {} {}({})", result, lanes_ == 1 ? ".lane" : "", type, function, arguments[0]);
  if (lanes_ == 1) line("{0} = extractelement {1} {0}.lane, i64 0", result, type);
}

}  // namespace dropjit::jit::cpu
