#include "rules/mask.hpp"

#include <dropjit/operations.hpp>

#include <limits>

#include "jit/graph/form.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/pointwise.hpp"

namespace dropjit::rules {
namespace {

using namespace jit;

constexpr std::uint64_t mask_domain = 1;

void check_probability(std::string_view operation, double p) {
  const bool valid = p >= 0 && p <= 1;
  if (!valid) fail("{}: p must be between 0 and 1, got {}", operation, p);
}

constexpr Primitive probability_primitive = checked("probability", check_probability);

/// Whether the stream keeps element `position`.
Expr keep_body(const Node& /*node*/, Exprs operands) {
  Builder& builder = operands[0].builder();
  const Expr seed = first(operands[0]);
  const Expr offset = second(operands[0]);
  const Expr threshold = convert(operands[2], Scalar::u64).named("threshold");

  // The usual case: consecutive columns take consecutive elements from one key.
  const std::optional<Expr> start = run_start(operands[1]);
  if (start && operands[0].rate() < Rate::element && threshold.rate() < Rate::element) {
    return builder.emit(Op::keep_run, Scalar::boolean,
                        {seed, offset, convert(*start, Scalar::u64), threshold});
  }

  // In a transposed or channels-last tensor, consecutive rows may take consecutive elements
  // instead.
  const auto down = run_down(operands[1]);
  if (down && operands[0].rate() < Rate::row && threshold.rate() < Rate::row) {
    return builder.emit(Op::keep_down, Scalar::boolean,
                        {seed, offset, convert(down->first, Scalar::u64),
                         convert(down->second, Scalar::u64), threshold});
  }

  // Otherwise each element computes a Philox block for itself, and takes its 32 bits from that.
  const Expr position = convert(operands[1], Scalar::u64);
  const Expr block =
      builder.emit(Op::philox, Scalar::pair, {seed, offset + (position >> 3)}, mask_domain);
  const Expr two_words = select(equal(position & 4, 0), first(block), second(block));
  const Expr word = convert(two_words >> ((position & 2) << 4), Scalar::u32);
  const Expr draw = select(equal(position & 1, 0), word, (word << 16) | (word >> 16));
  return convert(draw, Scalar::u64) >= threshold;
}

constexpr Primitive keep_primitive = drawing("keep", keep_body);

const Form mask_forms[] = {{probability_primitive, "N>N"}, {keep_primitive, "kll>b"}};

}  // namespace

void check_one_key(std::string_view operation, const Value& key) {
  require_key(operation, key);
  if (key.rank() != 0) {
    fail("{}: key must be one key, got an array of shape {}: map over it with vmap", operation,
         key.shape());
  }
}

Probability probability(std::string_view operation, const Value& p) {
  if (is_key(p.dtype())) fail<TypeError>("{}: p must be a number, got a key", operation);
  if (const std::optional<double> known = constant_of(p)) {
    check_probability(operation, *known);
    return {passed_at_launch(*known, "p"), known};
  }
  const Value checked = apply(probability_primitive, p.dtype(), {p}, {.label = operation});
  return {promote(checked, DType::float64), std::nullopt};
}

Value is_valid(const Probability& p) {
  return p.known ? Value(true) : (p.value >= 0.0) & (p.value <= 1.0);
}

Value unless_all_dropped(const Probability& p, Value (*formula)(const Value& p)) {
  const Value all_dropped = p.value == 1.0;
  const Value value = where(all_dropped, 0.0, formula(where(all_dropped, 0.0, p.value)));
  return where(is_valid(p), value, std::numeric_limits<double>::quiet_NaN());
}

Value keep_scale(const Probability& p) {
  return unless_all_dropped(p, [](const Value& q) { return 1.0 / (1.0 - q); });
}

Value keep_threshold(const Probability& p) {
  return to(where(is_valid(p), p.value, 0.0) * 0x1p32 + 0.5, DType::int64);
}

std::int64_t checked_count(std::string_view operation, std::string_view what, const Shape& shape) {
  try {
    return element_count(shape);
  } catch (const ValueError& error) {
    fail("{}: {}: {}", operation, what, error.what());
  }
}

Dims window_offset(std::string_view operation, std::string_view what, const Shape& shape,
                   const std::optional<Shape>& global_shape, const std::optional<Dims>& offset) {
  if (!global_shape) {
    if (offset) fail("{}: offset {} needs a global_shape", operation, *offset);
    return filled(shape.size(), 0);
  }
  const Shape& global = *global_shape;
  checked_count(operation, "global_shape", global);
  const Dims start = offset.value_or(filled(shape.size(), 0));
  bool inside = global.size() == shape.size() && start.size() == shape.size();
  for (std::size_t axis = 0; inside && axis < shape.size(); ++axis) {
    inside = start[axis] >= 0 && start[axis] <= global[axis] - shape[axis];
  }
  if (!inside) {
    fail("{}: {} {} at offset {} does not lie inside global_shape {}", operation, what, shape,
         start, global);
  }
  return start;
}

Value keeps(std::string_view operation, const Value& key, const Value& position,
            const Value& threshold) {
  return apply(keep_primitive, DType::boolean, {key, position, threshold}, {.label = operation});
}

Value constant_mask(bool keep, const Shape& shape) {
  return broadcast_to(to(keep, DType::boolean),
                      shape);  // The cast makes it a tensor at rank 0 too.
}

Value draw_mask(std::string_view operation, const Value& key, const MaskPositions& positions,
                const Probability& p) {
  if (p.known == 0 || p.known == 1) return constant_mask(p.known == 0, positions.shape);

  Value position = iota(positions.shape, positions.strides);
  if (positions.start) position = position + passed_at_launch(*positions.start, "window");
  return keeps(operation, key, position, keep_threshold(p));
}

}  // namespace dropjit::rules
