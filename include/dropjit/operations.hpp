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

/// Logic on bool values.
DROPJIT_API Value operator&(const Value& a, const Value& b);
DROPJIT_API Value operator|(const Value& a, const Value& b);
DROPJIT_API Value operator!(const Value& x);

/// `a` where the bool `condition` holds, and `b` elsewhere.
DROPJIT_API Value where(const Value& condition, const Value& a, const Value& b);
/// The smaller of the two, or NaN if either is.
DROPJIT_API Value minimum(const Value& a, const Value& b);
/// The larger of the two, or NaN if either is.
DROPJIT_API Value maximum(const Value& a, const Value& b);
/// `x` raised to `min`, then lowered to `max`.
DROPJIT_API Value clamp(const Value& x, const Value& min, const Value& max);
/// The absolute value.
DROPJIT_API Value abs(const Value& x);

/// Elementary functions. Integers give float32.
DROPJIT_API Value exp(const Value& x);
DROPJIT_API Value log(const Value& x);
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
