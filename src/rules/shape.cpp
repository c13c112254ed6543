// Views that keep all of a value's elements: broadcasts, reshapes and permutations. Each is linear,
// so its tangent takes the same view, and its cotangent takes the transposed view.

#include <dropjit/operations.hpp>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/linear.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;
using rules::same_operation;

using Operand = std::span<const Batched>;

constexpr Primitive broadcast_primitive{
    .name = "broadcast_to",
    .family = Family::view,
    .batch =
        [](const Node& node, Operand x, std::int64_t size) {
          // Broadcasting aligns axes from the end, so first insert the member's missing leading
          // axes after the batch axis.
          Shape padded = x[0].value.shape();
          while (padded.size() <= node.type.shape.size()) padded = inserted(padded, 1, 1);
          return broadcast_to(reshape(x[0].value, padded), inserted(node.type.shape, 0, size));
        },
    .jvp = same_operation,
    .vjp =
        [](const Application& at, std::size_t, const Value& d) {
          const Shape shape = at.operands[0].shape();
          const std::size_t added = d.rank() - shape.size();
          Axes repeated;
          for (std::size_t axis = 0; axis < d.rank(); ++axis) {
            if (axis < added || shape[axis - added] == 1) {
              repeated.push_back(static_cast<std::int64_t>(axis));
            }
          }
          return reshape(sum(d, repeated, true), shape);
        },
    .index_map =
        [](const Node& node, const Shape& operand) {
          const std::size_t rank = node.type.shape.size();
          IndexMap map{filled(rank, IndexMap::nowhere), filled(rank, 1), filled(operand.size(), 0)};
          for (std::size_t axis = 0; axis < operand.size(); ++axis) {
            if (operand[axis] == 1) continue;
            map.axis[rank - operand.size() + axis] = static_cast<std::int64_t>(axis);
          }
          return map;
        },
};

constexpr Primitive reshape_primitive{
    .name = "reshape",
    .family = Family::reshape,
    .batch =
        [](const Node& node, Operand x, std::int64_t size) {
          return reshape(x[0].value, inserted(node.type.shape, 0, size));
        },
    .jvp = [](const Application& at, std::size_t,
              const Value& d) { return reshape(d, at.result.shape()); },
    .vjp = [](const Application& at, std::size_t,
              const Value& d) { return reshape(d, at.operands[0].shape()); },
};

constexpr Primitive permute_primitive{
    .name = "permute",
    .family = Family::view,
    .batch =
        [](const Node& node, Operand x, std::int64_t) {
          Axes dims{0};
          for (const std::int64_t axis : node.attributes.dims) dims.push_back(axis + 1);
          return permute(x[0].value, dims);
        },
    .jvp = same_operation,
    .vjp =
        [](const Application& at, std::size_t, const Value& d) {
          const Dims& dims = at.node.attributes.dims;
          Axes inverse = dims;
          for (std::size_t axis = 0; axis < dims.size(); ++axis) {
            inverse[static_cast<std::size_t>(dims[axis])] = static_cast<std::int64_t>(axis);
          }
          return permute(d, inverse);
        },
    .index_map = permutation,
};

void check_broadcast(const Value& x, const Shape& shape) {
  if (!broadcasts_to(x.shape(), shape)) {
    fail("broadcast_to: shape {} does not broadcast to {}", x.shape(), shape);
  }
}

/// `asked` is `shape` as the caller wrote it.
void check_reshape(const Value& x, const Shape& shape, const Shape& asked) {
  if (const std::int64_t count = element_count(x.shape()); element_count(shape) != count) {
    fail("reshape: shape {} cannot hold the {} elements of {}", asked, count, x.shape());
  }
}

}  // namespace

Value broadcast_to(const Value& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  check_broadcast(x, shape);
  // Merge a broadcast of a broadcast, so that the gradient can sum its innermost axis first.
  const Value source = node_of(x).primitive == &broadcast_primitive ? operand_of(x, 0) : x;
  return record(broadcast_primitive, {x.dtype(), shape}, {source});
}

Value reshape(const Value& x, const Shape& shape) {
  const std::int64_t count = element_count(x.shape());
  Shape result = shape;
  if (std::int64_t* inferred = std::ranges::find(result, -1); inferred != result.end()) {
    if (std::ranges::count(shape, -1) > 1) fail("reshape: shape {} has more than one -1", shape);
    *inferred = 1;
    const std::int64_t others = element_count(result);
    if (others == 0) fail("reshape: the -1 in shape {} could be any extent", shape);
    *inferred = count / others;
  }
  check_reshape(x, result, shape);
  Value source = node_of(x).primitive == &reshape_primitive ? operand_of(x, 0) : x;
  if (source.shape() == result && !type_of(source).weak) return source;
  return record(reshape_primitive, {x.dtype(), result}, {source});
}

Value permute(const Value& x, const Axes& dims) {
  Dims order;
  Shape shape;
  for (const std::int64_t dim : dims) {
    const std::size_t axis = normalize_axis("permute", dim, x.rank());
    order.push_back(static_cast<std::int64_t>(axis));
    shape.push_back(x.shape()[axis]);
  }
  if (!std::ranges::is_permutation(order, counting(x.rank()))) {
    fail("permute: dims {} must name each of the {} axes once", dims, x.rank());
  }
  if (order == counting(x.rank())) return x;
  return record(permute_primitive, {x.dtype(), shape}, {x}, {.dims = order});
}

Value transpose(const Value& x, std::int64_t dim0, std::int64_t dim1) {
  const std::size_t first = named_axis("transpose", dim0, x.rank());
  const std::size_t second = named_axis("transpose", dim1, x.rank());
  if (first == second) return x;
  Dims order = counting(x.rank());
  std::swap(order[first], order[second]);
  return permute(x, order);
}

Value squeeze(const Value& x, const Axes& dim) {
  const std::vector<bool> named = named_axes("squeeze", dim, x.rank());
  const Shape from = x.shape();
  Shape shape;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (!named[axis] || from[axis] != 1) shape.push_back(from[axis]);
  }
  return reshape(x, shape);
}

Value squeeze(const Value& x) { return squeeze(x, counting(x.rank())); }

Value unsqueeze(const Value& x, std::int64_t dim) {
  return reshape(x, inserted(x.shape(), normalize_axis("unsqueeze", dim, x.rank() + 1), 1));
}

namespace {

Values read_broadcast(const Statement& line) {
  const Value& x = line.operands[0];
  const Shape& shape = line.types[0].shape;
  check_broadcast(x, shape);
  return {x.shape() == shape ? x : line.record()};
}

Values read_reshape(const Statement& line) {
  const Value& x = line.operands[0];
  check_reshape(x, line.types[0].shape, line.types[0].shape);
  return {type_of(x) == line.types[0] ? x : line.record()};
}

const jit::Form shape_forms[] = {
    {broadcast_primitive, "A>A", "", read_broadcast},
    {reshape_primitive, "A>A", "", read_reshape},
    {permute_primitive, "A>A", "axes[]",
     [](const Statement& line) { return Values{permute(line.operands[0], line.attributes.dims)}; }},
};

const rules::Operation shape_operations[] = {
    {"broadcast_to", broadcast_to},
    {"reshape", reshape},
    {"permute", [](const Value& x, const Dims& dims) { return permute(x, dims); }},
    {"transpose", transpose},
    {"squeeze", [](const Value& x,
                   const std::optional<Dims>& dim) { return dim ? squeeze(x, *dim) : squeeze(x); }},
    {"unsqueeze", unsqueeze},
};

}  // namespace
}  // namespace dropjit
