#pragma once

// The pointwise family: one batching rule for all, and one derivative rule each.

#include "rules/promotion.hpp"

namespace dropjit::rules {

using jit::Application;
using jit::Expr;
using jit::Node;
using jit::Primitive;
using Exprs = std::span<const Expr>;

/// Repeats the unbatched operands along the batch, which costs nothing: they get a stride of 0.
Value batch_pointwise(const Node& node, std::span<const jit::Batched> operands, std::int64_t size);

/// A pointwise Jacobian is diagonal, and so its own transpose: `derivative` serves both directions.
constexpr Primitive pointwise(std::string_view name, jit::ScalarBody body,
                              jit::DerivativeRule derivative = nullptr) {
  return {.name = name,
          .family = jit::Family::pointwise,
          .batch = batch_pointwise,
          .jvp = derivative,
          .vjp = derivative,
          .body = body};
}

/// A pointwise primitive that draws random numbers from its first operand, a key.
constexpr Primitive drawing(std::string_view name, jit::ScalarBody body) {
  Primitive primitive = pointwise(name, body);
  primitive.draws = true;
  return primitive;
}

constexpr Primitive costly(Primitive primitive) {
  primitive.costly = true;
  return primitive;
}

/// An identity primitive that validates a value: `check` is called on its operand whenever that is
/// a host scalar.
constexpr Primitive checked(std::string_view name, void (*check)(std::string_view, double)) {
  Primitive primitive = pointwise(
      name, [](const Node&, Exprs x) { return x[0]; },
      [](const Application&, std::size_t, const Value& d) { return d; });
  primitive.check = check;
  return primitive;
}

/// Broadcasts the operands against each other and records the primitive, with a result of `dtype`.
Value apply(const Primitive& primitive, DType dtype, std::vector<Value> operands,
            const jit::Attributes& attributes = {});

/// The operands, promoted to `dtype`.
std::vector<Value> promote_all(std::vector<Value> operands, DType dtype);

/// `apply`, in the operands' common dtype.
Value apply_numeric(const Primitive& primitive, const std::vector<Value>& operands);
/// `apply`, in the operands' floating-point dtype.
Value apply_float(const Primitive& primitive, const std::vector<Value>& operands);

/// The same operation as `node`, on operands of another shape.
inline Value reapply(const Node& node, const Shape& shape, const std::vector<Value>& operands,
                     const jit::Attributes& attributes) {
  return jit::record(*node.primitive, {node.type.dtype, shape}, operands, attributes);
}

}  // namespace dropjit::rules
