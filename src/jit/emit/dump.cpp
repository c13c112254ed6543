#include "jit/emit/dump.hpp"

#include <array>
#include <bit>
#include <map>

#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

std::string literal(const Instruction& constant) {
  const std::uint64_t bits = constant.immediate;
  if (constant.type == Scalar::f64) return text("{}", std::bit_cast<double>(bits));
  if (constant.type == Scalar::f32) {
    return text("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  if (!is_signed(constant.type)) return text("{}", bits);
  const int spare = 64 - bit_width(constant.type);
  return text("{}", static_cast<std::int64_t>(bits << spare) >> spare);
}

/// An operand as `%5`, or as its value if it is a constant. `ref` may be out of range, since the
/// verifier dumps invalid kernels.
std::string value(const Kernel& kernel, Ref ref) {
  const bool is_constant = ref < kernel.instructions.size() && kernel[ref].op == Op::constant;
  return is_constant ? literal(kernel[ref]) : text("%{}", ref);
}

std::string buffer(const Kernel& kernel, std::size_t index) {
  return index < kernel.buffers.size() ? kernel.buffers[index].name : text("buffer{}", index);
}

/// The instruction's `immediate` in readable form. Empty if the instruction does not use it.
std::string immediate(const Kernel& kernel, const Instruction& instruction) {
  switch (instruction.op) {
    case Op::constant: return literal(instruction);
    case Op::word:
    case Op::operand: return text("{}", instruction.immediate);
    case Op::philox:
    case Op::word_run: return text("domain {}", instruction.immediate);
    case Op::load:
    case Op::load_bits: return buffer(kernel, instruction.immediate);
    case Op::reduce:
    case Op::total: return std::string(facts_of(static_cast<Op>(instruction.immediate)).name);
    default: return {};
  }
}

std::string line(const Kernel& kernel, Ref ref) {
  return text("  {:<44} {}\n", dump(kernel, ref), kernel[ref].name);
}

std::string heading(Rate rate, std::size_t pass) {
  constexpr std::array names{"launch", "tile", "row", "element", "total"};
  const std::string after = pass > 0 ? text(", after pass {}", pass) : "";
  return text("for each {}{}:\n", names.at(static_cast<std::size_t>(rate)), after);
}

}  // namespace

std::string dump(const Kernel& kernel, Ref ref) {
  const Instruction& instruction = kernel[ref];
  std::vector<std::string> parts;
  if (std::string first = immediate(kernel, instruction); !first.empty()) {
    parts.push_back(std::move(first));
  }
  for (const Ref operand : instruction.operands) parts.push_back(value(kernel, operand));
  return text("%{} = {}{}{} : {}", ref, facts_of(instruction.op).name, parts.empty() ? "" : " ",
              join(parts), instruction.type);
}

std::string dump(const Kernel& kernel) {
  std::string result;
  for (const auto& [name, element, word] : kernel.buffers) {
    result += text("buffer {}: {}, at word {}\n", name, element, word);
  }
  result +=
      text("tiles: {}, each of rows {} to {} and columns {} to {}\n", value(kernel, kernel.tiles),
           value(kernel, kernel.row_begin), value(kernel, kernel.row_end),
           value(kernel, kernel.column_begin), value(kernel, kernel.column_end));

  // Sorting by pass and then by rate still puts operands before their users.
  std::map<std::pair<std::size_t, Rate>, std::string> sections;
  for (Ref ref = 0; ref < kernel.instructions.size(); ++ref) {
    if (kernel[ref].op == Op::constant) continue;
    sections[{kernel[ref].pass, kernel[ref].rate}] += line(kernel, ref);
  }
  for (const auto& [when, lines] : sections) result += heading(when.second, when.first) + lines;

  for (const Store& store : kernel.stores) {
    result +=
        text("store{} {}[{}] = {}\n", store.packed ? "_bits" : "", buffer(kernel, store.buffer),
             value(kernel, store.offset), value(kernel, store.value));
  }
  return result;
}

std::string dump(const FramedKernel& framed) {
  const CustomKernel& kernel = framed.kernel;
  std::string result;
  for (std::size_t word = 0; word < kernel.buffers.size(); ++word) {
    result +=
        text("buffer {}: {}, at word {}\n", kernel.buffers[word], framed.elements[word], word);
  }
  std::size_t word = kernel.buffers.size();
  for (const auto& [name, number] : kernel.numbers) {
    result += framed.generic ? text("number {}: at word {}\n", name, word++)
                             : text("number {}: {}\n", name, number);
  }
  for (const ScalarFunction& function : kernel.functions) {
    result += text("function {}({}):\n", function.name, join(function.operands));
    for (const Ref ref : slice(function.body, {&function.result, 1})) {
      if (function.body[ref].op != Op::constant) result += line(function.body, ref);
    }
    result += text("  return {}\n", value(function.body, function.result));
  }
  return result;
}

}  // namespace dropjit::jit
