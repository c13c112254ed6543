#include "jit/plan/size.hpp"

#include <algorithm>
#include <vector>

#include "jit/emit/storage.hpp"
#include "jit/tensor/shapes.hpp"

namespace dropjit::jit {
namespace {

// A Philox call or a reduction is one instruction in the kernel IR, but many in the text. Each
// counts as the number of plain instructions that would take about as long to compile.
constexpr std::size_t philox_instructions = 32;
constexpr std::size_t reduction_instructions = 32;

}  // namespace

Size Sizes::of_access(std::size_t rank, std::int64_t copies) const {
  // A generic kernel passes the address, the start, a stride for each axis of its arrangement, and
  // the strides between copies and between a key's words.
  const std::size_t axes = std::max<std::size_t>(rank + 1, 3);
  return {2 * axes + 4 * static_cast<std::size_t>(copies), generic_ ? axes + 4 : 1};
}

Size Sizes::of_node(NodeId id, std::size_t rank) {
  const Node& node = graph_[id];
  switch (node.family()) {
    case Family::constant: return {1, generic_ ? 1U : 0U};
    case Family::input:
    case Family::parameter: return is_key(node.type.dtype) ? Size{2, 2} : Size{1, 1};
    case Family::iota: return of_access(rank);
    case Family::reduce: return {reduction_instructions};
    case Family::pointwise: return {body_instructions(node)};
    case Family::captured:  // These are read from their homes, or fold into an index.
    case Family::view:
    case Family::reshape:
    case Family::cat:
    case Family::barrier:
    case Family::pack:
    case Family::unpack:
    case Family::joint:
    case Family::result: break;
  }
  return {};
}

/// Counts a pointwise node's instructions by lowering it alone. Similar nodes reuse the count.
std::size_t Sizes::body_instructions(const Node& node) {
  const auto [place, is_new] =
      bodies_.try_emplace({node.primitive, node.type.dtype, graph_[node.operands[0]].type.dtype});
  if (!is_new) return place->second;

  Kernel kernel;
  Builder builder(kernel);
  const auto unknown = [&](Scalar type) { return builder.word(type, kernel.instructions.size()); };
  std::vector<Expr> operands;
  for (const NodeId operand : node.operands) {
    const DType dtype = graph_[operand].type.dtype;
    operands.push_back(is_key(dtype) ? make_pair(unknown(Scalar::u64), unknown(Scalar::u64))
                                     : unknown(compute_type(dtype)));
  }
  const std::size_t before = kernel.instructions.size();
  node.primitive->body(node, operands);
  std::size_t count = 0;
  for (Ref ref = before; ref < kernel.instructions.size(); ++ref) {
    if (kernel[ref].op == Op::constant) continue;  // A kernel's nodes share their constants.
    count += kernel[ref].op == Op::philox ? philox_instructions : 1;
  }
  return place->second = std::max<std::size_t>(count, 1);
}

}  // namespace dropjit::jit
