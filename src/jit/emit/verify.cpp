#include "jit/emit/verify.hpp"

#include <algorithm>
#include <set>

#include "jit/emit/dump.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

void require(bool holds, std::string_view otherwise) {
  if (!holds) fail<Error>("dropjit made an invalid kernel: {}", otherwise);
}

bool is_integer(Scalar type) {
  return !is_float(type) && type != Scalar::boolean && type != Scalar::pair;
}

bool has_valid_types(const Kernel& kernel, const Instruction& instruction) {
  const Scalar type = instruction.type;
  const auto of = [&](std::size_t index) { return kernel[instruction.operands[index]].type; };
  const auto all_are = [&](Scalar wanted) {
    return std::ranges::all_of(instruction.operands,
                               [&](Ref ref) { return kernel[ref].type == wanted; });
  };
  const bool is_number = is_float(type) || is_integer(type);
  switch (instruction.op) {
    case Op::constant:
    case Op::word:
    case Op::operand: return type != Scalar::pair;
    case Op::tile:
    case Op::row: return type == kernel.index;
    case Op::ramp:
    case Op::remainder:
    case Op::shift_left:
    case Op::shift_right: return is_integer(type) && all_are(type);
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::maximum:
    case Op::reduce:
    case Op::total: return is_number && all_are(type);
    case Op::fma:
    case Op::scale:
    case Op::sqrt: return is_float(type) && all_are(type);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return (is_integer(type) || type == Scalar::boolean) && all_are(type);
    case Op::less:
    case Op::less_equal:
    case Op::equal:
      return type == Scalar::boolean && (is_float(of(0)) || is_integer(of(0))) && of(0) == of(1);
    case Op::select: return of(0) == Scalar::boolean && of(1) == type && of(2) == type;
    case Op::convert: return is_number && of(0) != Scalar::pair;
    case Op::bitcast: return is_number && bit_width(of(0)) == bit_width(type);
    case Op::widen_float16: return type == Scalar::f32 && all_are(Scalar::u16);
    case Op::narrow_float16:
    case Op::narrow_bfloat16: return type == Scalar::u16 && all_are(Scalar::f32);
    case Op::pair: return false;
    case Op::first:
    case Op::second: return type == Scalar::u64 && all_are(Scalar::pair);
    case Op::philox: return type == Scalar::pair && all_are(Scalar::u64);
    case Op::keep_down:
    case Op::keep_run: return type == Scalar::boolean && all_are(Scalar::u64);
    case Op::word_run: return type == Scalar::u32 && all_are(Scalar::u64);
    case Op::load:
      return type == kernel.buffers[instruction.immediate].element && is_integer(of(0));
    case Op::load_bits: return type == Scalar::boolean && is_integer(of(0));
  }
  return false;
}

/// Describes the instruction's fault. Empty if the instruction is valid.
std::string_view fault_of(const Kernel& kernel, Ref ref) {
  const Instruction& instruction = kernel[ref];
  const Op op = instruction.op;
  const OpFacts facts = facts_of(op);
  if (instruction.operands.size() != facts.operands) return "it has the wrong number of operands";

  Rate highest = Rate::launch;
  std::size_t pass = 0;
  for (const Ref operand : instruction.operands) {
    if (operand >= ref) return "an operand does not come before it";
    highest = std::max(highest, kernel[operand].rate);
    pass = std::max(pass, kernel[operand].pass);
  }
  const bool reduces = op == Op::reduce;
  if (instruction.rate != (reduces ? Rate::row : std::max(highest, facts.rate))) {
    return "its rate does not follow from its operands";
  }
  if (instruction.pass != pass + (reduces ? 1 : 0))
    return "its pass does not follow from its operands";
  if (facts.rate == Rate::element && highest > Rate::row) {
    return "its operands must not change along a row";
  }
  if (reduces && kernel.reduced != Reduced::columns)
    return "the kernel does not reduce its columns";
  if (op == Op::keep_down && !kernel.draws_down) return "the kernel draws no mask down its rows";
  if (op == Op::scale && !can_scale(kernel, instruction.operands[0])) {
    return "the target cannot scale this value";
  }
  if (op == Op::total && kernel.reduced == Reduced::none) return "the kernel reduces nothing";
  if (op == Op::word && instruction.immediate >= kernel.words)
    return "there is no such launch word";
  if ((op == Op::load || op == Op::load_bits) && instruction.immediate >= kernel.buffers.size()) {
    return "there is no such buffer";
  }
  return has_valid_types(kernel, instruction) ? "" : "its types do not suit its operation";
}

void refuse_fault(const Kernel& kernel, Ref ref, std::string_view fault) {
  if (!fault.empty()) require(false, text("{}: {}", dump(kernel, ref), fault));
}

void verify_store(const Kernel& kernel, const Store& store) {
  require(store.buffer < kernel.buffers.size(), "a store has no buffer");
  require(is_integer(kernel[store.offset].type), "a store's offset is not an integer");
  const Scalar element = store.packed ? Scalar::boolean : kernel.buffers[store.buffer].element;
  require(kernel[store.value].type == element, "a stored value is not of its buffer's type");
}

void verify_function(const ScalarFunction& function) {
  const Kernel& body = function.body;
  for (const Ref ref : slice(body, {&function.result, 1})) {
    const bool is_pure = body[ref].op == Op::operand || facts_of(body[ref].op).rate == Rate::launch;
    refuse_fault(body, ref, is_pure ? fault_of(body, ref) : "only a fused kernel can do that");
  }
}

}  // namespace

void verify(const Kernel& kernel) {
  require(kernel.words <= max_words, "it has too many launch words");
  std::set<std::string_view> names;
  for (const Buffer& buffer : kernel.buffers) {
    require(buffer.word < kernel.words, "a buffer's address is in no launch word");
    require(names.insert(buffer.name).second, "two buffers have one name");
  }

  const std::vector<Ref> bounds = {kernel.tiles, kernel.row_begin, kernel.row_end,
                                   kernel.column_begin, kernel.column_end};
  std::vector<Ref> roots = bounds;
  for (const Store& store : kernel.stores) roots.insert(roots.end(), {store.offset, store.value});
  std::vector<bool> used(kernel.instructions.size());
  for (const Ref root : roots) {
    require(root < used.size(), "a store or a bound names no instruction");
    used[root] = true;
  }
  for (Ref ref = 0; ref < used.size(); ++ref) {
    const bool is_operand = kernel[ref].op == Op::operand;
    refuse_fault(kernel, ref, is_operand ? "only a function has operands" : fault_of(kernel, ref));
    for (const Ref operand : kernel[ref].operands) used[operand] = true;
  }

  require(!kernel.stores.empty(), "it stores nothing");
  for (const Store& store : kernel.stores) verify_store(kernel, store);
  for (const Ref bound : bounds) {
    const bool suits = kernel[bound].type == kernel.index && kernel[bound].rate <= Rate::tile;
    refuse_fault(kernel, bound, suits ? "" : "a bound must be an index that is fixed for a tile");
  }
  for (Ref ref = 0; ref < used.size(); ++ref)
    refuse_fault(kernel, ref, used[ref] ? "" : "it is dead");
}

void verify(const FramedKernel& framed) {
  const CustomKernel& kernel = framed.kernel;
  require(kernel.buffers.size() == framed.elements.size(), "it must name each operand and result");
  std::set<std::string_view> names = {"tile", "scratch"};
  const auto add_name = [&](const std::string& name) {
    require(names.insert(name).second, text("two things are called {}", name));
  };
  for (const std::string& buffer : kernel.buffers) add_name(buffer);
  for (const CustomNumber& number : kernel.numbers) add_name(number.name);
  for (const ScalarFunction& function : kernel.functions) {
    add_name(function.name);
    verify_function(function);
  }
  require(kernel.geometry.threads[2] == 1, "a custom kernel's block takes one tile");
}

}  // namespace dropjit::jit
