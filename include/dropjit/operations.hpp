#pragma once

#include <dropjit/value.hpp>

#include <optional>

// Operands broadcast and promote as in PyTorch. docs/operations.md lists the differences.

namespace dropjit {

/// Arithmetic. Integers wrap around, and division is true division.
DROPJIT_API Value operator+(const Value& a, const Value& b);
DROPJIT_API Value operator-(const Value& a, const Value& b);
DROPJIT_API Value operator*(const Value& a, const Value& b);
DROPJIT_API Value operator/(const Value& a, const Value& b);
DROPJIT_API Value operator-(const Value& x);

/// Comparisons, element by element. The result is bool.
DROPJIT_API Value operator==(const Value& a, const Value& b);
DROPJIT_API Value operator!=(const Value& a, const Value& b);
DROPJIT_API Value operator<(const Value& a, const Value& b);
DROPJIT_API Value operator<=(const Value& a, const Value& b);
DROPJIT_API Value operator>(const Value& a, const Value& b);
DROPJIT_API Value operator>=(const Value& a, const Value& b);

/// Logic on each bit of integers or bools.
DROPJIT_API Value operator&(const Value& a, const Value& b);
DROPJIT_API Value operator|(const Value& a, const Value& b);
DROPJIT_API Value operator^(const Value& a, const Value& b);
DROPJIT_API Value operator~(const Value& x);
/// The opposite of a bool.
DROPJIT_API Value operator!(const Value& x);
/// Whether each element is NaN.
DROPJIT_API Value isnan(const Value& x);

/// `a` where the bool `condition` holds, and `b` elsewhere.
DROPJIT_API Value where(const Value& condition, const Value& a, const Value& b);
/// `x`, with the scalar `value` where the bool `mask` holds. It keeps the dtype of `x`.
DROPJIT_API Value masked_fill(const Value& x, const Value& mask, const Value& value);
/// The smaller of the two, or NaN if either is.
DROPJIT_API Value minimum(const Value& a, const Value& b);
/// The larger of the two, or NaN if either is.
DROPJIT_API Value maximum(const Value& a, const Value& b);
/// `x` raised to `min`, then lowered to `max`. One of the bounds may be `{}`.
DROPJIT_API Value clamp(const Value& x, const Value& min, const Value& max = {});
/// The absolute value.
DROPJIT_API Value abs(const Value& x);
/// -1, 0 or 1. NaN gives 0.
DROPJIT_API Value sign(const Value& x);
/// The largest whole number that is not above `x`.
DROPJIT_API Value floor(const Value& x);
/// `x * x`.
DROPJIT_API Value square(const Value& x);
/// `x` to the power of `exponent`. Two integers give an integer.
DROPJIT_API Value pow(const Value& x, const Value& exponent);
/// `x`, with no derivative.
DROPJIT_API Value detach(const Value& x);

/// Elementary functions. Integers give float32.
DROPJIT_API Value exp(const Value& x);
DROPJIT_API Value log(const Value& x);
DROPJIT_API Value expm1(const Value& x);
DROPJIT_API Value log1p(const Value& x);
DROPJIT_API Value sin(const Value& x);
DROPJIT_API Value cos(const Value& x);
DROPJIT_API Value sqrt(const Value& x);
DROPJIT_API Value rsqrt(const Value& x);
DROPJIT_API Value tanh(const Value& x);
DROPJIT_API Value sigmoid(const Value& x);
DROPJIT_API Value erf(const Value& x);

/// Which GELU: the one defined by `erf`, or its approximation by `tanh`.
enum class Approximate : std::uint8_t { none, tanh };

/// Activations.
DROPJIT_API Value relu(const Value& x);
DROPJIT_API Value gelu(const Value& x, Approximate approximate = Approximate::none);
DROPJIT_API Value silu(const Value& x);
DROPJIT_API Value leaky_relu(const Value& x, const Value& negative_slope = 0.01);
DROPJIT_API Value elu(const Value& x, const Value& alpha = 1.0);
DROPJIT_API Value selu(const Value& x);
/// `log(1 + exp(beta * x)) / beta`, or just `x` where `beta * x` is above `threshold`.
DROPJIT_API Value softplus(const Value& x, const Value& beta = 1.0, const Value& threshold = 20.0);

/// 0, 1, and so on, up to but not including the constant `end`.
DROPJIT_API Value arange(const Value& end);
/// The numbers from `start` on that come before `end`, `step` apart. All three are constants. With
/// no `dtype`, integers give int64 and other numbers float32.
DROPJIT_API Value arange(const Value& start, const Value& end, const Value& step = 1,
                         std::optional<DType> dtype = {});

/// Casts, rounding to nearest even. A float becomes an integer by truncating and saturating, with
/// NaN as 0. A cast to a 16-bit float always rounds, even from that same dtype.
DROPJIT_API Value to(const Value& x, DType dtype);
/// Casts to the dtype of `other`.
DROPJIT_API Value to(const Value& x, const Value& other);

/// Repeats `x` along new leading axes and along axes of extent 1.
DROPJIT_API Value broadcast_to(const Value& x, const Shape& shape);
/// The same elements in row-major order under another shape. One extent may be -1.
DROPJIT_API Value reshape(const Value& x, const Shape& shape);
/// Reorders the axes: axis `i` of the result is axis `dims[i]` of `x`.
DROPJIT_API Value permute(const Value& x, const Axes& dims);
/// Swaps two axes.
DROPJIT_API Value transpose(const Value& x, std::int64_t dim0, std::int64_t dim1);
/// Drops every axis of extent 1.
DROPJIT_API Value squeeze(const Value& x);
/// Drops those of the axes `dim` whose extent is 1.
DROPJIT_API Value squeeze(const Value& x, const Axes& dim);
/// Adds an axis of extent 1, which is axis `dim` of the result.
DROPJIT_API Value unsqueeze(const Value& x, std::int64_t dim);

/// Python's `start:end:step` along `dim`. A negative bound counts from the end, one past an end
/// stops there, and a negative step goes backwards.
DROPJIT_API Value slice(const Value& x, std::int64_t dim, std::optional<std::int64_t> start,
                        std::optional<std::int64_t> end = {}, std::int64_t step = 1);
/// The `length` elements from `start` on along `dim`. They must all be there.
DROPJIT_API Value narrow(const Value& x, std::int64_t dim, std::int64_t start, std::int64_t length);
/// Cuts `x` along `dim` into at most `chunks` equal parts. The last may be shorter.
DROPJIT_API Values chunk(const Value& x, std::int64_t chunks, std::int64_t dim = 0);
/// Reverses the axes `dims`.
DROPJIT_API Value flip(const Value& x, const Axes& dims);
/// Joins values end to end along `dim`. Their other extents must agree.
DROPJIT_API Value cat(const Values& values, std::int64_t dim = 0);
/// Joins values of one shape along a new axis, which is axis `dim` of the result.
DROPJIT_API Value stack(const Values& values, std::int64_t dim = 0);

/// The sum of all elements. Integers and bools give int64.
DROPJIT_API Value sum(const Value& x);
/// The sum over the axes `dim`, which stay with extent 1 if `keepdim`.
DROPJIT_API Value sum(const Value& x, const Axes& dim, bool keepdim = false);
/// The mean of all elements of a floating-point `x`.
DROPJIT_API Value mean(const Value& x);
/// The mean over the axes `dim`, which stay with extent 1 if `keepdim`.
DROPJIT_API Value mean(const Value& x, const Axes& dim, bool keepdim = false);
/// The largest of all elements, or NaN if any is. There must be one.
DROPJIT_API Value max(const Value& x);
/// The largest over the axes `dim`, which stay with extent 1 if `keepdim`. It gives no indices.
DROPJIT_API Value max(const Value& x, const Axes& dim, bool keepdim = false);

/// The same for the smallest.
DROPJIT_API Value min(const Value& x);
DROPJIT_API Value min(const Value& x, const Axes& dim, bool keepdim = false);
/// Whether some element is not zero. The result is bool, or uint8 for uint8.
DROPJIT_API Value any(const Value& x);
DROPJIT_API Value any(const Value& x, const Axes& dim, bool keepdim = false);
/// The same for whether every element is not zero.
DROPJIT_API Value all(const Value& x);
DROPJIT_API Value all(const Value& x, const Axes& dim, bool keepdim = false);
/// The variance: the squared distances from the mean, summed and divided by their number less the
/// constant `correction`, which is 1 unless it is given.
DROPJIT_API Value var(const Value& x);
DROPJIT_API Value var(const Value& x, const Axes& dim, const Value& correction = 1,
                      bool keepdim = false);
/// Its square root.
DROPJIT_API Value std(const Value& x);
DROPJIT_API Value std(const Value& x, const Axes& dim, const Value& correction = 1,
                      bool keepdim = false);
/// These refuse `var(x, dim, true)`, where `keepdim` was meant.
template <std::same_as<bool> Bool>
Value var(const Value& x, const Axes& dim, Bool correction, bool keepdim = false) = delete;
template <std::same_as<bool> Bool>
Value std(const Value& x, const Axes& dim, Bool correction, bool keepdim = false) = delete;
/// `log(sum(exp(x)))`, which does not overflow on the way.
DROPJIT_API Value logsumexp(const Value& x, const Axes& dim, bool keepdim = false);

/// `exp(x)`, scaled to sum to 1 along `dim`. A row that is all minus infinity gives NaN.
DROPJIT_API Value softmax(const Value& x, int dim = -1);
/// Its logarithm, which stays finite where the softmax itself is too small to hold.
DROPJIT_API Value log_softmax(const Value& x, int dim = -1);

/// Gives each row mean 0 and variance 1, then multiplies by `weight` and adds `bias`. A row is the
/// last axis of `x`, or as many last axes as `weight` or `bias` has. `eps` is added to the
/// variance.
DROPJIT_API Value layer_norm(const Value& x, const std::optional<Value>& weight = {},
                             const std::optional<Value>& bias = {}, const Value& eps = 1e-5);
/// Divides each row by its root mean square, then multiplies by `weight`. By default, `eps` is the
/// machine epsilon of float32, or of float64 for that dtype.
DROPJIT_API Value rms_norm(const Value& x, const std::optional<Value>& weight = {},
                           const std::optional<Value>& eps = {});

}  // namespace dropjit
