// Uniform and normal numbers. docs/mask-stream.md defines them, and their bits never change.

#include "rules/noise.hpp"

#include <dropjit/dropout.hpp>

#include <cmath>
#include <numbers>
#include <vector>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/approximations.hpp"
#include "rules/float_bits.hpp"
#include "rules/mask.hpp"
#include "rules/pointwise.hpp"
#include "rules/polynomials.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace {

using namespace jit;
using namespace rules;

// The Philox domains. Each distribution also uses the next domain, for the extra bits that a
// float64 needs.
constexpr std::uint64_t uniform_domain = 2;
constexpr std::uint64_t normal_domain = 4;

/// The 32-bit word at a position in the stream of `domain`. `operands` are the key and the
/// position.
Expr word_at(Exprs operands, std::uint64_t domain) {
  Builder& builder = operands[0].builder();
  const Expr seed = first(operands[0]);
  const Expr offset = second(operands[0]);

  // The usual case: consecutive columns take consecutive words from one key.
  const std::optional<Expr> start = run_start(operands[1]);
  if (start && operands[0].rate() < Rate::element) {
    return builder.emit(Op::word_run, Scalar::u32, {seed, offset, convert(*start, Scalar::u64)},
                        domain);
  }
  const Expr position = convert(operands[1], Scalar::u64);
  const Expr block =
      builder.emit(Op::philox, Scalar::pair, {seed, offset + (position >> 2)}, domain);
  const Expr two_words = select(equal(position & 2, 0), first(block), second(block));
  return convert(two_words >> ((position & 1) << 5), Scalar::u32);
}

/// A word's highest `digits` bits, at most 31 of them, as a fraction.
Expr fraction_of(Expr word, int digits, Scalar type) {
  return convert(convert(word >> (32 - digits), Scalar::i32), type) * std::ldexp(1.0, -digits);
}

/// The word as a signed distance from the middle of its range.
Expr centred(Expr word, Scalar type) {
  return convert(convert(word ^ 0x80000000U, Scalar::i32), type);
}

Expr uniform_body(const Node& node, Exprs operands) {
  const Expr word = word_at(operands, uniform_domain);
  // Take only as many bits as the dtype's significand holds, so that no value rounds up to 1.
  switch (node.type.dtype) {
    case DType::bfloat16: return fraction_of(word, 8, Scalar::f32);
    case DType::float16: return fraction_of(word, 11, Scalar::f32);
    case DType::float32: return fraction_of(word, 24, Scalar::f32);
    default: break;
  }
  const Expr rest = fraction_of(word_at(operands, uniform_domain + 1), 21, Scalar::f64);
  return fma(centred(word, Scalar::f64) + rest, 0x1p-32, 0.5);
}

/// Estrin's scheme: it joins the terms in pairs, round by round. That takes a few more operations
/// than Horner's rule, but far fewer of them wait for each other.
Expr in_pairs(Expr x, Coefficients coefficients) {
  std::vector<Expr> terms;
  for (const double coefficient : coefficients) terms.push_back(x.like(coefficient));
  for (; terms.size() > 1; x = x * x) {
    std::vector<Expr> pairs;
    for (std::size_t low = 0; low < terms.size(); low += 2) {
      pairs.push_back(low + 1 < terms.size() ? fma(terms[low + 1], x, terms[low]) : terms[low]);
    }
    terms = std::move(pairs);
  }
  return terms[0];
}

/// The standard normal quantile of (1 + x) / 2. `tail` is 1 - |x|, which the caller may know more
/// precisely than x. `above` and `below` are a rational fit's numerator and denominator.
Expr normal_quantile(Expr x, Expr tail, Coefficients log, Coefficients above, Coefficients below) {
  const auto [n, f] = split_exponent(tail * (2 - tail));
  const Expr w = fma(flip_sign(f), in_pairs(f, log), n * -std::numbers::ln2);  // -log(1 - x^2)
  return x * in_pairs(w, above) / in_pairs(w, below);
}

Expr normal_body(const Node& node, Exprs operands) {
  const Expr word = word_at(operands, normal_domain);
  if (node.type.dtype == DType::float64) {
    using namespace float64_polynomials;
    const Expr rest = fraction_of(word_at(operands, normal_domain + 1), 21, Scalar::f64) + 0x1p-22;
    const Expr x = (centred(word, Scalar::f64) + rest) * 0x1p-31;
    return normal_quantile(x, 1 - magnitude(x), normal_log, normal_above, normal_below);
  }
  using namespace float32_polynomials;
  const Expr signed_word = convert(word, Scalar::i32);
  const Expr from_nearer_end = convert(signed_word ^ (signed_word >> 31), Scalar::f32);
  return normal_quantile(fma(centred(word, Scalar::f32), 0x1p-31, 0x1p-32),
                         fma(from_nearer_end, 0x1p-31, 0x1p-32), normal_log, normal_above,
                         normal_below);
}

constexpr Primitive uniform_primitive = drawing("uniform", uniform_body);
constexpr Primitive normal_primitive = costly(drawing("normal", normal_body));

Value draw(const Primitive& primitive, std::string_view operation, const Value& key,
           const Shape& shape, DType dtype) {
  check_one_key(operation, key);
  checked_count(operation, "shape", shape);
  size_of(dtype);  // Throws if `dtype` is not a valid enumerator.
  if (!is_floating(dtype)) {
    fail<TypeError>("{}: dtype must be floating-point, got {}", operation, dtype);
  }
  return apply(primitive, dtype, {key, iota(shape, row_major(shape))}, {.label = operation});
}

}  // namespace

Value rules::draw_normal(std::string_view operation, const Value& key, const Shape& shape,
                         DType dtype) {
  return draw(normal_primitive, operation, key, shape, dtype);
}

Value uniform(const Value& key, const Shape& shape, DType dtype) {
  return draw(uniform_primitive, "uniform", key, shape, dtype);
}

Value normal(const Value& key, const Shape& shape, DType dtype) {
  return draw_normal("normal", key, shape, dtype);
}

namespace {

const jit::Form noise_forms[] = {
    {uniform_primitive, "kl>f"},
    {normal_primitive, "kl>f"},
};

const rules::Operation noise_operations[] = {
    {"uniform",
     [](const Value& key, const Shape& shape, const std::string& dtype) {
       return uniform(key, shape, dtype_named("uniform", dtype));
     }},
    {"normal",
     [](const Value& key, const Shape& shape, const std::string& dtype) {
       return normal(key, shape, dtype_named("normal", dtype));
     }},
};

}  // namespace
}  // namespace dropjit
