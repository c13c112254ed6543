#pragma once

// What the rules of the linear operations share.

#include <dropjit/operations.hpp>

#include "jit/tensor/shapes.hpp"
#include "rules/pointwise.hpp"

namespace dropjit::rules {

inline Value zeros(DType dtype, const Shape& shape) { return broadcast_to(to(0, dtype), shape); }

/// The derivative rule of a linear operation: it applies the same operation to `d`.
inline Value same_operation(const Application& at, std::size_t /*which*/, const Value& d) {
  return jit::replay(at.node, {d});
}

/// The batching rule for an operation on the last axis, or on none. The batch only adds a leading
/// axis.
inline Value batch_in_front(const Node& node, std::span<const jit::Batched> x, std::int64_t size) {
  return reapply(node, jit::inserted(node.type.shape, 0, size), {x[0].value}, node.attributes);
}

/// The batching rule for an operation along axis `dims[0]`. The batch's leading axis shifts that
/// axis by one.
inline Value batch_past_axis(const Node& node, std::span<const jit::Batched> operands,
                             std::int64_t size) {
  std::vector<Value> stacked;
  for (const auto& [value, batched] : operands) {
    stacked.push_back(batched ? value : broadcast_to(value, jit::inserted(value.shape(), 0, size)));
  }
  jit::Attributes attributes = node.attributes;
  ++attributes.dims[0];
  return reapply(node, jit::inserted(node.type.shape, 0, size), stacked, attributes);
}

/// `x`, computed once and held in memory rather than recomputed wherever it is used. `reason` is
/// a literal, which `explain` shows.
Value stored(const Value& x, std::string_view reason);

}  // namespace dropjit::rules
