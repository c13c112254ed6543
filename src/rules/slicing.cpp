// Views of some of a value's elements. They are all recorded as the one primitive `slice`.

#include <dropjit/operations.hpp>

#include <algorithm>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/linear.hpp"
#include "rules/registry.hpp"
#include "rules/scatter.hpp"

namespace dropjit {
namespace {

using namespace jit;

/// The `dims` attribute of a slice node, decoded.
struct Cut {
  explicit Cut(const Dims& dims)
      : axis(static_cast<std::size_t>(dims[0])), start(dims[1]), step(dims[2]) {}
  explicit Cut(const Node& node) : Cut(node.attributes.dims) {}

  std::size_t axis;
  std::int64_t start;
  std::int64_t step;  ///< 0 for a single index, which removes the axis.
};

rules::Part part_of(const Use& use) {
  const auto [axis, start, step] = Cut(use.node);
  const auto dim = static_cast<std::int64_t>(axis);
  if (step == 0) return {unsqueeze(use.cotangent, dim), axis, start};
  if (step > 0) return {use.cotangent, axis, start, step};
  return {flip(use.cotangent, dim), axis, start + step * (use.node.type.shape[axis] - 1), -step};
}

constexpr Primitive slice_primitive{
    .name = "slice",
    .family = Family::view,
    .batch = rules::batch_past_axis,
    .jvp = rules::same_operation,
    .vjp_together =
        [](const Value& operand, std::span<const Use> uses) {
          std::vector<rules::Part> parts;
          for (const Use& use : uses) {
            if (element_count(use.node.type.shape) > 0) parts.push_back(part_of(use));
          }
          return rules::scatter(parts, operand.shape());
        },
    .index_map =
        [](const Node& node, const Shape& operand) {
          const auto [axis, start, step] = Cut(node);
          const std::size_t rank = operand.size();
          const Dims origin = replaced(filled(rank, 0), axis, start);
          return step == 0
                     ? IndexMap{removed(counting(rank), axis), filled(rank - 1, 1), origin}
                     : IndexMap{counting(rank), replaced(filled(rank, 1), axis, step), origin};
        },
};

/// Records a slice. A slice of a slice along the same axis becomes one slice of the original value,
/// so that the gradients of all that value's slices are combined at once.
Value record_slice(const Value& x, const Shape& shape, std::size_t axis, std::int64_t start,
                   std::int64_t step) {
  if (step == 1 && shape == x.shape()) return x;
  if (const Node outer = node_of(x);
      outer.primitive == &slice_primitive && element_count(shape) > 0) {
    if (const Cut cut(outer); cut.axis == axis && cut.step != 0) {
      const bool is_single = step != 0 && shape[axis] == 1;
      return record_slice(operand_of(x, 0), shape, axis, cut.start + start * cut.step,
                          is_single ? 1 : step * cut.step);
    }
  }
  return record(slice_primitive, {x.dtype(), shape}, {x},
                {.dims = {static_cast<std::int64_t>(axis), start, step}});
}

/// A slice of `count` elements, whose bounds the caller has checked. The start and the step are
/// normalised, so that equal slices give equal nodes.
Value take(const Value& x, std::size_t axis, std::int64_t start, std::int64_t count,
           std::int64_t step = 1) {
  if (count <= 1) step = 1;
  return record_slice(x, replaced(x.shape(), axis, count), axis, count > 0 ? start : 0, step);
}

Value take_one(const Value& x, std::int64_t index, std::optional<std::int64_t> dim) {
  if (x.rank() == 0) fail("index {}: the value has rank 0", index);
  const std::size_t axis = normalize_axis("index", dim.value_or(0), x.rank());
  const std::int64_t extent = x.shape()[axis];
  if (index < -extent || index >= extent) {
    fail("index {} is out of range for shape {}{}", index, x.shape(),
         axis > 0 ? text(" along axis {}", axis) : "");
  }
  return record_slice(x, removed(x.shape(), axis), axis, index < 0 ? index + extent : index, 0);
}

}  // namespace

Value Value::operator[](std::int64_t index) const { return take_one(*this, index, 0); }

Value slice(const Value& x, std::int64_t dim, std::optional<std::int64_t> start,
            std::optional<std::int64_t> end, std::int64_t step) {
  const std::size_t axis = normalize_axis("slice", dim, x.rank());
  if (step == 0) fail("slice: step must not be 0");
  const std::int64_t extent = x.shape()[axis];
  // Going backwards, a slice runs from the last element to the place before the first.
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = lowest + extent;
  const auto place = [&](std::optional<std::int64_t> bound, std::int64_t otherwise) {
    return bound ? std::clamp(*bound < 0 ? *bound + extent : *bound, lowest, highest) : otherwise;
  };
  const std::int64_t first = place(start, step > 0 ? lowest : highest);
  const std::int64_t distance = place(end, step > 0 ? highest : lowest) - first;
  const bool is_empty = step > 0 ? distance <= 0 : distance >= 0;
  return take(x, axis, first, is_empty ? 0 : divide_up(distance, step), step);
}

Value narrow(const Value& x, std::int64_t dim, std::int64_t start, std::int64_t length) {
  const std::size_t axis = normalize_axis("narrow", dim, x.rank());
  const std::int64_t extent = x.shape()[axis];
  const std::int64_t first = start < 0 ? start + extent : start;
  if (first < 0 || length < 0 || length > extent - first) {
    fail("narrow: start {} and length {} do not fit axis {} of shape {}", start, length, axis,
         x.shape());
  }
  return take(x, axis, first, length);
}

Values chunk(const Value& x, std::int64_t chunks, std::int64_t dim) {
  const std::size_t axis = normalize_axis("chunk", dim, x.rank());
  if (chunks < 1) fail("chunk: chunks must be positive, got {}", chunks);
  const std::int64_t extent = x.shape()[axis];
  const std::int64_t size = divide_up(extent, chunks);
  const std::int64_t count = extent == 0 ? chunks : divide_up(extent, size);
  if (count > std::int64_t{max_nodes}) {
    fail("chunk: {} parts are past a trace's limit of {} nodes", count, max_nodes);
  }
  Values parts;
  for (std::int64_t index = 0; index < count; ++index) {
    parts.push_back(take(x, axis, index * size, std::min(size, extent - index * size)));
  }
  return parts;
}

Value flip(const Value& x, const Axes& dims) {
  const std::vector<bool> named = named_axes("flip", dims, x.rank());
  const Shape shape = x.shape();
  Value flipped = x;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (named[axis]) flipped = take(flipped, axis, shape[axis] - 1, shape[axis], -1);
  }
  return flipped;
}

namespace {

/// Reads a slice from a program's text. Its length comes from the result's shape.
Values read_slice(const Statement& line) {
  const Value& x = line.operands[0];
  const Shape from = x.shape();
  const Shape& to = line.types[0].shape;
  const auto [axis, start, step] = Cut(line.attributes.dims);
  const auto refuse = [&](std::string_view cause) {
    fail("slice: {} from {} along axis {}: {}", to, from, line.attributes.dims[0], cause);
  };
  if (axis >= from.size()) refuse("there is no such axis");
  const std::int64_t count = step != 0 && axis < to.size() ? to[axis] : 1;
  if (to != (step == 0 ? removed(from, axis) : replaced(from, axis, count))) {
    refuse("the other axes must keep their extents");
  }
  if (count > 0) {
    const std::int64_t extent = from[axis];
    const bool is_inside =
        start >= 0 && start < extent &&
        (count == 1 || (step > 0 ? (extent - 1 - start) / step : -(start / step)) >= count - 1);
    if (!is_inside) refuse(text("start {} and step {} reach outside the axis", start, step));
  }
  const bool is_trivial =
      step != 0 && (count == 0 || (step == 1 ? count == from[axis] : count == 1));
  return {is_trivial ? take(x, axis, start, count) : line.record()};
}

const jit::Form slicing_forms[] = {
    {slice_primitive, "A>A", "axis start step", read_slice},
};

const rules::Operation slicing_operations[] = {
    {"index", take_one},
    {"slice", dropjit::slice},
    {"narrow", narrow},
    {"chunk", chunk},
    {"flip", [](const Value& x, const Dims& dims) { return flip(x, dims); }},
};

}  // namespace
}  // namespace dropjit
