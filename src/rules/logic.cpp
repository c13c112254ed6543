// Logic on bools, and on each bit of an integer.

#include <dropjit/operations.hpp>

#include "jit/tensor/dtypes.hpp"
#include "jit/text/format.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace rules;

constexpr Primitive and_primitive =
    pointwise("bitwise_and", [](const Node&, Exprs x) { return x[0] & x[1]; });
constexpr Primitive or_primitive =
    pointwise("bitwise_or", [](const Node&, Exprs x) { return x[0] | x[1]; });
constexpr Primitive xor_primitive =
    pointwise("bitwise_xor", [](const Node&, Exprs x) { return x[0] ^ x[1]; });
constexpr Primitive not_primitive =
    pointwise("bitwise_not", [](const Node&, Exprs x) { return x[0] ^ -1; });

Value bitwise(const Primitive& primitive, const std::vector<Value>& operands) {
  for (const Value& operand : operands) {
    if (jit::is_floating(operand.dtype())) {
      jit::fail<TypeError>("{}: expected bool or an integer, got {}", primitive.name,
                           operand.dtype());
    }
  }
  return apply_numeric(primitive, operands);
}

Value logical(std::string_view operation, const Primitive& primitive,
              const std::vector<Value>& operands) {
  for (const Value& operand : operands) {
    if (operand.dtype() != DType::boolean) {
      jit::fail<TypeError>("{}: expected bool, got {}", operation, operand.dtype());
    }
  }
  common_shape(operation, operands);
  return apply(primitive, DType::boolean, operands);
}

}  // namespace

Value operator&(const Value& a, const Value& b) { return bitwise(and_primitive, {a, b}); }
Value operator|(const Value& a, const Value& b) { return bitwise(or_primitive, {a, b}); }
Value operator^(const Value& a, const Value& b) { return bitwise(xor_primitive, {a, b}); }
Value operator~(const Value& x) { return bitwise(not_primitive, {x}); }
Value operator!(const Value& x) { return logical("logical_not", not_primitive, {x}); }

namespace {

const jit::Form logic_forms[] = {
    {and_primitive, "II>I"},
    {or_primitive, "II>I"},
    {xor_primitive, "II>I"},
    {not_primitive, "I>I"},
};

const rules::Operation logic_operations[] = {
    {"bitwise_and", [](const Value& a, const Value& b) { return a & b; }},
    {"bitwise_or", [](const Value& a, const Value& b) { return a | b; }},
    {"bitwise_xor", [](const Value& a, const Value& b) { return a ^ b; }},
    {"bitwise_not", [](const Value& x) { return ~x; }},
    {"logical_and",
     [](const Value& a, const Value& b) { return logical("logical_and", and_primitive, {a, b}); }},
    {"logical_or",
     [](const Value& a, const Value& b) { return logical("logical_or", or_primitive, {a, b}); }},
    {"logical_not", [](const Value& x) { return !x; }},
};

}  // namespace
}  // namespace dropjit
