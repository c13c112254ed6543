#include <dropjit/operations.hpp>

#include "jit/text/format.hpp"
#include "rules/linear.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;

Value batch_reduction(const Node& node, std::span<const Batched> x, std::int64_t size) {
  Node moved = node;
  for (std::int64_t& axis : moved.attributes.dims) ++axis;
  return rules::batch_in_front(moved, x, size);
}

constexpr Primitive sum_primitive{
    .name = "sum",
    .family = Family::reduce,
    .batch = batch_reduction,
    .jvp = rules::same_operation,
    .vjp = [](const Application& at, std::size_t,
              const Value& d) { return broadcast_to(d, at.operands[0].shape()); },
    .combine = Op::add,
};

/// Each element's share of a maximum: those that tie for it get equal parts.
Value shares(const Application& at) {
  const Value is_largest = rules::promote(at.operands[0] == at.result, at.result.dtype());
  return is_largest / sum(is_largest, at.node.attributes.dims, true);
}

constexpr Primitive max_primitive{
    .name = "max",
    .family = Family::reduce,
    .batch = batch_reduction,
    .jvp = [](const Application& at, std::size_t,
              const Value& d) { return sum(d * shares(at), at.node.attributes.dims, true); },
    .vjp = [](const Application& at, std::size_t, const Value& d) { return d * shares(at); },
    .combine = Op::maximum,
};

/// The axes that a caller has asked to reduce.
struct NamedAxes {
  Dims long_axes{};  ///< Those with more than one term.
  Shape kept{};      ///< The result's shape, with and without them all.
  Shape dropped{};
  double terms = 1;

  NamedAxes(std::string_view operation, const Value& x, const Axes& dim) : kept(x.shape()) {
    std::vector<bool> named(x.rank());
    for (const std::int64_t given : dim) {
      const std::size_t axis = normalize_axis(operation, given, x.rank());
      if (named[axis]) fail("{}: dim {} names axis {} twice", operation, dim, axis);
      named[axis] = true;
    }
    for (std::size_t axis = 0; axis < named.size(); ++axis) {
      if (!named[axis]) {
        dropped.push_back(kept[axis]);
        continue;
      }
      if (kept[axis] > 1) long_axes.push_back(static_cast<std::int64_t>(axis));
      terms *= static_cast<double>(std::exchange(kept[axis], 1));
    }
  }
};

Value reduce(const Primitive& primitive, const Value& x, const NamedAxes& axes, bool keepdim) {
  Value result = x;
  if (axes.terms == 0) {
    result = broadcast_to(to(0, x), axes.kept);
  } else if (!axes.long_axes.empty()) {
    result = record(primitive, {x.dtype(), axes.kept}, {x}, {.dims = axes.long_axes});
  }
  return keepdim ? result : reshape(result, axes.dropped);
}

}  // namespace

Value sum(const Value& x, const Axes& dim, bool keepdim) {
  const DType dtype = rules::common_dtype("sum", {x});
  const Value terms = is_floating(dtype) ? x : rules::promote(x, DType::int64);
  return reduce(sum_primitive, terms, {"sum", x, dim}, keepdim);
}

Value sum(const Value& x) { return sum(x, counting(x.rank())); }

Value mean(const Value& x, const Axes& dim, bool keepdim) {
  if (!is_floating(x.dtype())) {
    fail<TypeError>("mean: x must be floating-point, got {}", x.dtype());
  }
  const NamedAxes axes("mean", x, dim);
  return reduce(sum_primitive, x, axes, keepdim) / axes.terms;
}

Value mean(const Value& x) { return mean(x, counting(x.rank())); }

Value max(const Value& x, const Axes& dim, bool keepdim) {
  if (rules::common_dtype("max", {x}) == DType::boolean) {
    return max(rules::promote(x, DType::uint8), dim, keepdim) > 0;
  }
  const NamedAxes axes("max", x, dim);
  if (axes.terms == 0) fail("max: dim {} of shape {} has no elements", dim, x.shape());
  return reduce(max_primitive, x, axes, keepdim);
}

Value max(const Value& x) { return max(x, counting(x.rank())); }

namespace {

/// Without `dim`, over all axes.
template <Value (*Reduction)(const Value&, const Axes&, bool)>
Value over_given_axes(const Value& x, const std::optional<Dims>& dim, bool keepdim) {
  if (dim) return Reduction(x, *dim, keepdim);
  const Value total = Reduction(x, counting(x.rank()), false);
  return keepdim ? reshape(total, filled(x.rank(), 1)) : total;
}

const rules::Operation reduction_operations[] = {
    {"sum", over_given_axes<sum>},
    {"mean", over_given_axes<mean>},
    {"max", over_given_axes<max>},
};

}  // namespace
}  // namespace dropjit
