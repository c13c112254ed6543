#include "rules/pointwise.hpp"

#include <dropjit/operations.hpp>

#include "jit/tensor/shapes.hpp"

namespace dropjit::rules {

Value batch_pointwise(const Node& node, std::span<const jit::Batched> operands, std::int64_t size) {
  const Shape shape = jit::inserted(node.type.shape, 0, size);
  std::vector<Value> stacked;
  for (const jit::Batched& operand : operands)
    stacked.push_back(broadcast_to(operand.value, shape));
  return reapply(node, shape, stacked, node.attributes);
}

Value apply(const Primitive& primitive, DType dtype, std::vector<Value> operands,
            const jit::Attributes& attributes) {
  const jit::Type type{dtype, common_shape(primitive.name, operands), all_weak(operands)};
  for (Value& operand : operands) operand = broadcast_to(operand, type.shape);
  return jit::record(primitive, type, operands, attributes);
}

std::vector<Value> promote_all(std::vector<Value> operands, DType dtype) {
  for (Value& operand : operands) operand = promote(operand, dtype);
  return operands;
}

Value apply_numeric(const Primitive& primitive, const std::vector<Value>& operands) {
  const DType dtype = common_dtype(primitive.name, operands);
  return apply(primitive, dtype, promote_all(operands, dtype));
}

Value apply_float(const Primitive& primitive, const std::vector<Value>& operands) {
  const DType dtype = float_dtype(primitive.name, operands);
  return apply(primitive, dtype, promote_all(operands, dtype));
}

}  // namespace dropjit::rules
