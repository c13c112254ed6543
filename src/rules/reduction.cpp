#include "rules/reduction.hpp"

#include "jit/text/format.hpp"
#include "rules/linear.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;
using namespace rules;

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

/// Each element's share of a maximum's derivative. The elements that tie for the maximum get equal
/// shares.
Value shares(const Application& at) {
  const Value is_largest = promote(at.operands[0] == at.result, at.result.dtype());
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

Value reduce(const Primitive& primitive, const Value& x, const NamedAxes& axes, bool keepdim) {
  Value result = x;
  if (axes.terms == 0) {
    result = zeros(x.dtype(), axes.kept);
  } else if (!axes.long_axes.empty()) {
    result = record(primitive, {x.dtype(), axes.kept}, {x}, {.dims = axes.long_axes});
  }
  return axes.shaped(result, keepdim);
}

Value largest(std::string_view operation, const Value& x, const Axes& dim, bool keepdim) {
  if (common_dtype(operation, {x}) == DType::boolean) {
    return largest(operation, promote(x, DType::uint8), dim, keepdim) > 0;
  }
  const NamedAxes axes(operation, x, dim);
  if (axes.terms == 0) fail("{}: dim {} of shape {} has no elements", operation, dim, x.shape());
  return reduce(max_primitive, x, axes, keepdim);
}

/// Whether any element along `dim`, converted to bool, equals `wanted`.
Value has_truth(std::string_view operation, bool wanted, const Value& x, const Axes& dim,
                bool keepdim) {
  common_dtype(operation, {x});
  const Value found = promote(wanted ? x != 0 : x == 0, DType::uint8);
  return reduce(max_primitive, found, {operation, x, dim}, keepdim) > 0;
}

/// The result of `any` or `all`. As in PyTorch, it is uint8 if `x` is, and otherwise bool.
Value as_truth_of(const Value& x, const Value& truth) {
  return x.dtype() == DType::uint8 ? promote(truth, DType::uint8) : truth;
}

}  // namespace

NamedAxes::NamedAxes(std::string_view operation, const Value& x, const Axes& dim)
    : kept(x.shape()) {
  const std::vector<bool> named = named_axes(operation, dim, x.rank());
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (!named[axis]) {
      dropped.push_back(kept[axis]);
      continue;
    }
    if (kept[axis] > 1) long_axes.push_back(static_cast<std::int64_t>(axis));
    terms *= static_cast<double>(std::exchange(kept[axis], 1));
  }
}

Value sum(const Value& x, const Axes& dim, bool keepdim) {
  const DType dtype = common_dtype("sum", {x});
  const Value terms = is_floating(dtype) ? x : promote(x, DType::int64);
  return reduce(sum_primitive, terms, {"sum", x, dim}, keepdim);
}

Value sum(const Value& x) { return sum(x, all_axes(x)); }

Value mean(const Value& x, const Axes& dim, bool keepdim) {
  require_floating("mean", "x", x);
  const NamedAxes axes("mean", x, dim);
  return reduce(sum_primitive, x, axes, keepdim) / axes.terms;
}

Value mean(const Value& x) { return mean(x, all_axes(x)); }

Value max(const Value& x, const Axes& dim, bool keepdim) { return largest("max", x, dim, keepdim); }

Value max(const Value& x) { return max(x, all_axes(x)); }

Value min(const Value& x, const Axes& dim, bool keepdim) {
  // Negating a float and complementing an integer both reverse the order, and cannot overflow. With
  // `0 -`, a minimum of zero is +0, as a maximum of zero is.
  if (is_floating(common_dtype("min", {x}))) return 0 - largest("min", -x, dim, keepdim);
  return ~largest("min", ~x, dim, keepdim);
}

Value min(const Value& x) { return min(x, all_axes(x)); }

Value any(const Value& x, const Axes& dim, bool keepdim) {
  return as_truth_of(x, has_truth("any", true, x, dim, keepdim));
}

Value any(const Value& x) { return any(x, all_axes(x)); }

Value all(const Value& x, const Axes& dim, bool keepdim) {
  return as_truth_of(x, !has_truth("all", false, x, dim, keepdim));
}

Value all(const Value& x) { return all(x, all_axes(x)); }

namespace {

const jit::Form reduction_forms[] = {
    {sum_primitive, "R>R", "axes[]",
     [](const Statement& line) {
       return Values{sum(line.operands[0], line.attributes.dims, true)};
     }},
    {max_primitive, "R>R", "axes[]",
     [](const Statement& line) {
       return Values{max(line.operands[0], line.attributes.dims, true)};
     }},
};

const rules::Operation reduction_operations[] = {
    {"sum", over_given_axes<sum>}, {"mean", over_given_axes<mean>}, {"max", over_given_axes<max>},
    {"min", over_given_axes<min>}, {"any", over_given_axes<any>},   {"all", over_given_axes<all>},
};

}  // namespace
}  // namespace dropjit
