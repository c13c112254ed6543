#include "jit/cpu/scope.hpp"

namespace dropjit::jit::cpu {

Scope::Scope(const Kernel& kernel, Writer& writer, Helpers& helpers, int lanes)
    : Scope(kernel, writer, helpers, Place{.lanes = lanes}) {}

Scope::Scope(const Kernel& kernel, Writer& writer, Helpers& helpers, Place place)
    : kernel_(kernel), writer_(writer), helpers_(helpers), place_(std::move(place)) {
  slots_ = {{"lanes", lanes()},
            {"i32_lane_numbers", lane_numbers(Scalar::i32, lanes())},
            {"i64_lane_numbers", lane_numbers(Scalar::i64, lanes())},
            {"row", row()},
            {"column", cursor().column},
            {"active", cursor().active},
            {"tag", tag()},
            {"row_begin", name(kernel.row_begin)},
            {"row_end", name(kernel.row_end)},
            {"column_begin", name(kernel.column_begin)},
            {"column_end", name(kernel.column_end)}};
}

Scope Scope::of_columns(int lanes, const std::string& tag, const Cursor& cursor) const {
  return {kernel_, writer_, helpers_, {lanes, Rate::element, tag, row_tag(), cursor}};
}

Scope Scope::of_rows(int lanes, const std::string& tag) const {
  return {kernel_, writer_, helpers_, {lanes, Rate::row, tag, tag}};
}

std::string Scope::name(Ref ref) const {
  const Instruction& instruction = kernel_[ref];
  switch (instruction.op) {
    case Op::constant: return literal(instruction.type, instruction.immediate);
    case Op::tile: return "%tile";
    case Op::row: return row();
    default: break;
  }
  if (instruction.rate < Rate::row) return name_for(kernel_, ref, "");
  return name_for(kernel_, ref, instruction.rate == Rate::row ? row_tag() : tag());
}

std::string Scope::value(Ref ref) {
  const Instruction& instruction = kernel_[ref];
  if (lanes() == 1) return name(ref);
  if (instruction.op == Op::constant) {
    return text("splat ({} {})", type_name(instruction.type), name(ref));
  }
  if (instruction.rate >= place_.lowest_rate) return name(ref);
  // Code generation hoists this out of the loop, if there is a register to spare.
  std::string result = name_for(kernel_, ref, tag() + ".splat");
  if (splats_.insert(ref).second) {
    print("vectors.ll#splat",
          {{"name", result}, {"type", type_name(instruction.type)}, {"scalar", name(ref)}});
  }
  return result;
}

std::string Scope::typed(Ref ref) {
  return type_name(kernel_[ref].type, lanes()) + " " + value(ref);
}

std::string name_for(const Kernel& kernel, Ref ref, std::string_view suffix) {
  return text("%{}.{}{}", kernel[ref].name, ref, suffix);
}

}  // namespace dropjit::jit::cpu
