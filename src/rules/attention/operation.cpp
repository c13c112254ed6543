// `attention` as its callers see it: the checks, and the broadcasting that its primitives rely on.

#include <dropjit/attention.hpp>
#include <dropjit/operations.hpp>

#include <cmath>

#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"
#include "rules/attention/primitives.hpp"
#include "rules/linear.hpp"
#include "rules/mask.hpp"
#include "rules/pointwise.hpp"
#include "rules/registry.hpp"

namespace dropjit {
namespace rules::sdpa {
namespace {

using namespace jit;

constexpr std::string_view name = "attention";

/// Marks the key as used for a draw, and returns it as a saved key. This is the only node of an
/// attention that `vmap` treats as a draw. A derivative reuses the node, so it is not a new draw.
constexpr Primitive draw_primitive =
    drawing("attention_key", [](const Node&, Exprs x) { return x[0]; });

void check_input(std::string_view which, const Value& x, const Value& q) {
  require_floating(name, which, x);
  if (x.dtype() != q.dtype()) {
    fail<TypeError>("{}: {} must have q's dtype, {}, got {}", name, which, q.dtype(), x.dtype());
  }
  if (x.rank() < 2) fail("{}: {} must have rank 2 or more, got shape {}", name, which, x.shape());
}

void check_one_head(std::string_view which, const Value& x) {
  const Shape shape = x.shape();
  if (shape[shape.size() - 2] > most_keys || shape.back() > most_elements) {
    fail("{}: {} may have at most {} rows of {} elements, got shape {}", name, which, most_keys,
         most_elements, shape);
  }
}

/// Turns a host scalar into a tensor of rank 0, so that it keeps its dtype in later promotions.
Value as_tensor(const Value& x) { return reshape(x, x.shape()); }

Shape with_rank(Shape shape, std::size_t rank) {
  while (shape.size() < rank) shape = inserted(shape, 0, 1);
  return shape;
}

/// The broadcast leading axes: all but the last two. Each shape has as many as the input of highest
/// rank, and at least one.
struct Heads {
  Shape of_scores;
  Shape of_result;  ///< Larger than `of_scores` along an axis that only `v` has.
  Shape groups;
};

Heads find_heads(const Shape& q, const Shape& k, const Shape& v) {
  const std::size_t rank = std::max({q.size(), k.size(), v.size(), std::size_t{3}});
  const auto leading = [&](const Shape& shape) { return without_matrix(with_rank(shape, rank)); };
  const auto met = [](std::int64_t a, std::int64_t b) { return a == 1 ? b : a; };
  Heads heads{leading(q), leading(q), leading(q)};
  for (std::size_t axis = 0; axis < rank - 2; ++axis) {
    const std::int64_t of_k = leading(k)[axis];
    const std::int64_t of_v = leading(v)[axis];
    heads.of_scores[axis] = met(heads.of_scores[axis], of_k);
    const std::int64_t extent = heads.of_result[axis] = met(heads.of_scores[axis], of_v);
    heads.groups[axis] = axis == rank - 3 ? met(of_k, of_v) : extent;
  }
  const std::int64_t groups = heads.groups.back();
  if (!broadcasts_to(leading(q), heads.of_result) || !broadcasts_to(leading(k), heads.groups) ||
      !broadcasts_to(leading(v), heads.groups)) {
    fail("{}: the leading axes do not broadcast: q is {}, k is {} and v is {}", name, q, k, v);
  }
  if (groups == 0 ? heads.of_result.back() != 0 : heads.of_result.back() % groups != 0) {
    fail("{}: the {} heads of k and v do not divide the {} heads of q", name, groups,
         heads.of_result.back());
  }
  return heads;
}

void check_mask(const Value& mask, const Shape& scores) {
  if (mask.dtype() != DType::boolean && !is_floating(mask.dtype())) {
    fail<TypeError>("{}: mask must be bool or floating-point, got {}", name, mask.dtype());
  }
  if (!broadcasts_to(mask.shape(), scores)) {
    fail("{}: mask of shape {} does not broadcast to the scores' shape {}", name, mask.shape(),
         scores);
  }
}

void check_one_for_each_head(std::string_view which, const Value& x, const Shape& scores) {
  if (is_key(x.dtype())) fail<TypeError>("{}: {} must be a number, got a key", name, which);
  const Shape shape = with_matrix(without_matrix(scores), 1, 1);
  if (!broadcasts_to(x.shape(), shape)) {
    fail("{}: {} of shape {} must be one number for each head, and broadcast to {}", name, which,
         x.shape(), shape);
  }
}

/// The scores' strides and start in the mask stream, and the offset of the causal diagonal.
struct Window {
  Strides stream;
  std::int64_t start = 0;
  std::int64_t diagonal = 0;
};

Window find_window(const Shape& scores, std::size_t rank, const AttentionOptions& options) {
  const Dims offset =
      window_offset(name, "the scores' shape", scores, options.global_shape, options.offset);
  const Shape global = options.global_shape.value_or(scores);
  Window window{row_major(global)};
  for (std::size_t axis = 0; axis < scores.size(); ++axis) {
    if (scores[axis] > 0) window.start += offset[axis] * window.stream[axis];
    if (scores[axis] == 1) window.stream[axis] = 0;  // `v` may broadcast the scores along it.
  }
  window.stream = without_last(window.stream, 1);
  while (window.stream.size() < rank - 1) window.stream = inserted(window.stream, 0, 0);

  const std::size_t rows = scores.size() - 2;
  window.diagonal = options.is_causal
                        ? std::clamp(offset[rows] - offset.back(), -scores[rows], scores.back())
                        : scores.back();
  return window;
}

/// A call that has passed its checks.
class Call {
 public:
  Call(const Value& key, const Value& q, const Value& k, const Value& v, const Value& p,
       const AttentionOptions& options)
      : q_(q), k_(k), v_(v), options_(options) {
    check_one_key(name, key);
    check_input("q", q, q);
    check_input("k", k, q);
    check_input("v", v, q);
    if (q.shape().back() != k.shape().back()) {
      fail("{}: q and k must have the same last extent, got {} and {}", name, q.shape(), k.shape());
    }
    if (rows(k) != rows(v)) {
      fail("{}: k and v must have the same length, got {} and {}", name, k.shape(), v.shape());
    }
    heads_ = find_heads(q.shape(), k.shape(), v.shape());
    Shape scores = with_matrix(heads_.of_scores, rows(q), rows(k));
    const std::size_t rank = scores.size();
    while (scores.size() > std::max(q.rank(), k.rank())) scores = removed(scores, 0);
    checked_count(name, "the scores", scores);
    check_one_head("k", k);
    check_one_head("v", v);
    window_ = find_window(scores, rank, options);
    if (options.mask) check_mask(*options.mask, scores);
    if (options.scale) check_one_for_each_head("scale", *options.scale, scores);
    check_one_for_each_head("p", p, scores);

    p_ = probability(name, p);
    if (!options.train) p_ = probability(name, 0.0);
    key_ = p_.known == 0 || p_.known == 1
               ? parameter({DType::saved_key}, {}, "key")
               : apply(draw_primitive, DType::saved_key, {key}, {.label = name});
  }

  Value result() const {
    Shape shape = with_matrix(heads_.of_result, rows(q_), v_.shape().back());
    if (std::max({q_.rank(), k_.rank(), v_.rank()}) == 2) shape = removed(shape, 0);
    if (checked_count(name, "the result", shape) == 0 || rows(k_) == 0)
      return zeros(q_.dtype(), shape);
    return promote(reshape(attend(), shape), q_.dtype());
  }

 private:
  static std::int64_t rows(const Value& x) { return x.shape()[x.rank() - 2]; }

  /// Broadcasts `x` to `heads`. Rows of no elements become rows of a single 0, which gives the same
  /// scores: all 0.
  Value spread(const Value& x, const Shape& heads) const {
    const std::int64_t size = x.shape().back();
    return size == 0 ? zeros(q_.dtype(), with_matrix(heads, rows(x), 1))
                     : broadcast_to(x, with_matrix(heads, rows(x), size));
  }

  Value for_each_head(const Value& x) const {
    const Shape shape = without_matrix(with_rank(x.shape(), 2));
    return broadcast_to(reshape(x, shape), heads_.of_result);
  }

  Value attend() const {
    const DType dtype = scores_dtype(q_.dtype());
    const auto size = static_cast<double>(std::max<std::int64_t>(q_.shape().back(), 1));
    const Value scale = passed_at_launch(options_.scale.value_or(1 / std::sqrt(size)), "scale");
    const Value gain = keep_scale(p_);
    const auto rounded = [&](const Value& x) { return as_tensor(promote(x, dtype)); };
    // The kernel applies a `scale` or `gain` that is a host scalar. A tensor may need a gradient,
    // so it is applied here with an ordinary product, and the kernel gets 1.
    const auto is_number = [](const Value& x) { return type_of(x).weak; };
    const auto in_kernel = [&](const Value& factor) {
      return for_each_head(rounded(is_number(factor) ? factor : Value(1.0)));
    };

    Values operands(operand::count);
    operands[operand::q] =
        spread(is_number(scale) ? q_ : promote(q_, dtype) * rounded(scale), heads_.of_result);
    operands[operand::k] = spread(k_, heads_.groups);
    operands[operand::v] = spread(v_, heads_.groups);
    const Value mask = options_.mask.value_or(constant_mask(true, {}));
    operands[operand::mask] =
        broadcast_to(as_tensor(mask), with_matrix(heads_.of_result, rows(q_), rows(k_)));
    operands[operand::scale] = in_kernel(scale);
    operands[operand::gain] = in_kernel(gain);
    operands[operand::key] = for_each_head(key_);
    operands[operand::threshold] = for_each_head(keep_threshold(p_));
    operands[operand::start] = for_each_head(passed_at_launch(window_.start, "window"));
    operands[operand::diagonal] = for_each_head(passed_at_launch(window_.diagonal, "diagonal"));
    const Value result = record_attention(
        operands, {.stream = window_.stream, .has_mask = options_.mask.has_value()});
    return is_number(gain) ? result : promote(result, dtype) * rounded(gain);
  }

  Value q_, k_, v_;
  const AttentionOptions& options_;
  Heads heads_;
  Window window_;
  Probability p_;
  Value key_;
};

}  // namespace
}  // namespace rules::sdpa

Value attention(const Value& key, const Value& q, const Value& k, const Value& v, const Value& p,
                const AttentionOptions& options) {
  return rules::sdpa::Call(key, q, k, v, p, options).result();
}

namespace {

const jit::Form attention_key_form{rules::sdpa::draw_primitive, "k>s"};

const rules::Operation attention_operation{
    "attention",
    [](const Value& key, const Value& q, const Value& k, const Value& v, const Value& p, bool train,
       const std::optional<Value>& mask, bool is_causal, const std::optional<Value>& scale,
       const std::optional<Shape>& global_shape, const std::optional<Dims>& offset) {
      return attention(key, q, k, v, p, {train, mask, is_causal, scale, global_shape, offset});
    }};

}  // namespace
}  // namespace dropjit
