// arange. Its length is part of a shape, so its bounds are constants.

#include <dropjit/operations.hpp>

#include <cmath>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/promotion.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;
using namespace rules;

/// Wide enough for every int64 and every float64, and for the distance between two int64.
using Exact = long double;

Exact exact(std::string_view name, const Value& bound) {
  const double number = require_constant("arange", name, bound);
  if (!std::isfinite(number)) fail("arange: {} must be finite, got {}", name, number);
  if (is_floating(bound.dtype())) return number;
  return static_cast<Exact>(static_cast<std::int64_t>(node_of(bound).attributes.words[0]));
}

}  // namespace

Value arange(const Value& start, const Value& end, const Value& step, std::optional<DType> dtype) {
  const Exact first = exact("start", start);
  const Exact last = exact("end", end);
  const Exact stride = exact("step", step);
  const bool of_floats = is_floating(common_dtype("arange", {start, end, step}));
  const DType result = dtype.value_or(of_floats ? DType::float32 : DType::int64);
  if (result == DType::boolean || is_key(result)) {
    fail<TypeError>("arange: dtype must be an integer or a float, got {}", result);
  }
  if (stride == 0 || (last - first) * stride < 0) {
    fail("arange: a step of {} does not lead from {} to {}", stride, first, last);
  }
  // For floats the count is computed in float64, as in PyTorch, so that 0.3 is exactly 3 steps of
  // 0.1.
  const Exact count =
      std::ceil(of_floats ? static_cast<double>(last - first) / static_cast<double>(stride)
                          : (last - first) / stride);
  if (count >= 0x1p63) fail("arange: its {} elements overflow 64 bits", count);

  // For an integer result, the start and the step are truncated, as in PyTorch.
  const DType inner = of_floats && is_floating(result) ? DType::float64 : DType::int64;
  const auto number = [&](const Value& bound, std::string_view name) {
    return promote(passed_at_launch(bound, name), inner);
  };
  const Value index = promote(iota({static_cast<std::int64_t>(count)}, {1}), inner);
  return to(number(start, "start") + number(step, "step") * index, result);
}

Value arange(const Value& end) { return arange(0, end); }

namespace {

const rules::Operation range_operations[] = {
    {"arange",
     [](const Value& start, const Value& end, const Value& step,
        const std::optional<std::string>& dtype) {
       return arange(start, end, step,
                     dtype ? std::optional(dtype_named("arange", *dtype)) : std::nullopt);
     }},
};

}  // namespace
}  // namespace dropjit
