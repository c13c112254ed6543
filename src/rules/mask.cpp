#include "rules/mask.hpp"

#include <dropjit/operations.hpp>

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

  // Otherwise each element takes its 32 bits from a block of its own.
  const Expr position = convert(operands[1], Scalar::u64);
  const Expr block =
      builder.emit(Op::philox, Scalar::pair, {seed, offset + (position >> 3)}, mask_domain);
  const Expr two_words = select(equal(position & 4, 0), first(block), second(block));
  const Expr word = convert(two_words >> ((position & 2) << 4), Scalar::u32);
  const Expr draw = select(equal(position & 1, 0), word, (word << 16) | (word >> 16));
  return convert(draw, Scalar::u64) >= threshold;
}

constexpr Primitive keep_primitive = [] {
  Primitive primitive = pointwise("keep", keep_body);
  primitive.draws = true;
  return primitive;
}();

}  // namespace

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

Value constant_mask(bool keep, const Shape& shape) {
  return broadcast_to(to(keep, DType::boolean),
                      shape);  // The cast makes it a tensor at rank 0 too.
}

Value keep_mask(std::string_view operation, const Value& key, const MaskPositions& positions,
                const Probability& p) {
  if (p.known == 0 || p.known == 1) return constant_mask(p.known == 0, positions.shape);

  Value position = iota(positions.shape, positions.strides);
  if (positions.start) position = position + passed_at_launch(*positions.start, "window");
  const Value threshold = to(where(is_valid(p), p.value, 0.0) * 0x1p32 + 0.5, DType::int64);
  return apply(keep_primitive, DType::boolean, {key, position, threshold}, {.label = operation});
}

}  // namespace dropjit::rules
