// cat and stack. The planner writes each part into its place, or reads it where it is.

#include <dropjit/operations.hpp>

#include <algorithm>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/linear.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;

/// A `cat` of more parts than this is recorded as a tree of `cat`s, so that finding one part takes
/// few steps.
constexpr std::size_t max_operands = 16;

constexpr Primitive cat_primitive{
    .name = "cat",
    .family = Family::cat,
    .batch = rules::batch_past_axis,
    .vjp =
        [](const Application& at, std::size_t which, const Value& d) {
          const std::size_t axis = axis_of(at.node);
          std::int64_t start = 0;
          for (const Value& part : at.operands.first(which)) start += part.shape()[axis];
          return narrow(d, at.node.attributes.dims[0], start, at.operands[which].shape()[axis]);
        },
    .jvp_together =
        [](const Application& at, std::span<const Value> tangents) {
          if (std::ranges::none_of(tangents, &Value::defined)) return Value();
          std::vector<Value> parts(tangents.begin(), tangents.end());
          for (std::size_t which = 0; which < parts.size(); ++which) {
            if (parts[which].defined()) continue;
            parts[which] = rules::zeros(at.result.dtype(), at.operands[which].shape());
          }
          return replay(at.node, parts);
        },
};

/// The parts have one dtype, and none is empty along `axis`.
Value join_parts(std::span<const Value> parts, std::size_t axis) {
  if (parts.size() == 1) return parts[0];
  const std::size_t each = (parts.size() + max_operands - 1) / max_operands;
  std::vector<Value> operands;
  std::int64_t extent = 0;
  for (std::size_t first = 0; first < parts.size(); first += each) {
    operands.push_back(
        join_parts(parts.subspan(first, std::min(each, parts.size() - first)), axis));
    if (__builtin_add_overflow(extent, operands.back().shape()[axis], &extent)) {
      fail("cat: the extent of the result overflows 64 bits");
    }
  }
  return record(cat_primitive, {parts[0].dtype(), replaced(parts[0].shape(), axis, extent)},
                operands, {.dims = {static_cast<std::int64_t>(axis)}});
}

void require_some(std::string_view operation, const Values& values) {
  if (values.empty()) fail("{}: it needs at least one value", operation);
}

}  // namespace

Value cat(const Values& values, std::int64_t dim) {
  require_some("cat", values);
  const DType dtype = rules::common_dtype("cat", values);
  // As in PyTorch, a value of shape [0] goes with any shape.
  const auto counts = [](const Value& value) { return value.shape() != Shape{0}; };
  const auto model = std::ranges::find_if(values, counts);
  if (model == values.end()) return rules::promote(values[0], dtype);
  const Shape shape = model->shape();
  if (shape.empty()) fail("cat: a value of rank 0 has no axis to join along: use stack");
  const std::size_t axis = normalize_axis("cat", dim, shape.size());

  std::vector<Value> parts;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (!counts(values[index])) continue;
    const Shape own = values[index].shape();
    if (own.size() != shape.size() || removed(own, axis) != removed(shape, axis)) {
      fail("cat: value {} has shape {}, which does not join {} along axis {}", index, own, shape,
           axis);
    }
    if (own[axis] > 0) parts.push_back(rules::promote(values[index], dtype));
  }
  return parts.empty() ? rules::promote(*model, dtype) : join_parts(parts, axis);
}

Value stack(const Values& values, std::int64_t dim) {
  require_some("stack", values);
  const DType dtype = rules::common_dtype("stack", values);
  const Shape shape = values[0].shape();
  const std::size_t axis = normalize_axis("stack", dim, shape.size() + 1);
  std::vector<Value> parts;
  for (const Value& value : values) {
    if (value.shape() != shape) {
      fail("stack: value {} has shape {}, but value 0 has {}", parts.size(), value.shape(), shape);
    }
    parts.push_back(unsqueeze(rules::promote(value, dtype), dim));
  }
  return join_parts(parts, axis);
}

namespace {

const jit::Form joining_forms[] = {
    {cat_primitive, "N+>N", "axis",
     [](const Statement& line) { return Values{cat(line.operands, line.attributes.dims[0])}; }},
};

const rules::Operation joining_operations[] = {
    {"cat", cat},
    {"stack", stack},
};

}  // namespace
}  // namespace dropjit
