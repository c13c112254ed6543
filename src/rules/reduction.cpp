#include <dropjit/operations.hpp>

#include "jit/text.hpp"
#include "rules/linear.hpp"

namespace dropjit {
namespace {

using namespace jit;

constexpr Primitive sum_primitive{
    .name = "sum",
    .family = Family::sum,
    .batch = rules::batch_along_axis,
    .jvp = rules::same_operation,
    .vjp = [](const Application& at, std::size_t,
              const Value& d) { return broadcast_to(d, at.operands[0].shape()); },
};

/// For each axis of `x`, whether `dim` names it.
std::vector<bool> named_axes(std::string_view operation, const Value& x, const Axes& dim) {
  std::vector<bool> named(x.rank());
  for (const std::int64_t given : dim) {
    const std::size_t axis = normalize_axis(operation, given, x.rank());
    if (named[axis]) fail("{}: dim {} names axis {} twice", operation, dim, axis);
    named[axis] = true;
  }
  return named;
}

Value sum_along(const Value& x, std::size_t axis) {
  Shape shape = x.shape();
  const std::int64_t extent = std::exchange(shape[axis], 1);
  if (extent == 1) return x;
  if (extent == 0) return broadcast_to(to(0, x), shape);
  return record(sum_primitive, {x.dtype(), shape}, {x},
                {.dims = {static_cast<std::int64_t>(axis)}});
}

}  // namespace

Value sum(const Value& x, const Axes& dim, bool keepdim) {
  const DType dtype = rules::common_dtype("sum", {x});
  const std::vector<bool> summed = named_axes("sum", x, dim);

  // One axis at a time, innermost first: the order then depends on the summed extents alone, and
  // not on whether strides would let two axes merge.
  Value total = is_floating(dtype) ? x : rules::promote(x, DType::int64);
  Shape shape = x.shape();
  for (std::size_t axis = summed.size(); axis-- > 0;) {
    if (!summed[axis]) continue;
    total = sum_along(total, axis);
    shape = removed(shape, axis);
  }
  return keepdim ? total : reshape(total, shape);
}

Value sum(const Value& x) { return sum(x, counting(x.rank())); }

Value mean(const Value& x, const Axes& dim, bool keepdim) {
  if (!is_floating(x.dtype())) {
    fail<TypeError>("mean: x must be floating-point, got {}", x.dtype());
  }
  const std::vector<bool> summed = named_axes("mean", x, dim);
  double count = 1;
  for (std::size_t axis = 0; axis < summed.size(); ++axis) {
    if (summed[axis]) count *= static_cast<double>(x.shape()[axis]);
  }
  return sum(x, dim, keepdim) / count;
}

Value mean(const Value& x) { return mean(x, counting(x.rank())); }

}  // namespace dropjit
