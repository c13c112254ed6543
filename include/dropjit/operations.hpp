#pragma once

/// @file
/// Pointwise operations, casts, shapes, reductions, softmax and the norms.
///
/// Call these inside a traced function. Operands broadcast and promote as in PyTorch, and negative
/// axes count from the end. docs/operations.md gives the accuracy, and the differences from
/// PyTorch.

#include <dropjit/value.hpp>

#include <optional>

namespace dropjit {

/// @name Operators
/// These work element by element. Operands broadcast and promote as in PyTorch.
/// @{

/// The sum. Integers wrap around.
DROPJIT_API Value operator+(const Value& a, const Value& b);
/// The difference. Integers wrap around.
DROPJIT_API Value operator-(const Value& a, const Value& b);
/// The product. Integers wrap around.
DROPJIT_API Value operator*(const Value& a, const Value& b);
/// The quotient, by true division. Integers give float32.
DROPJIT_API Value operator/(const Value& a, const Value& b);
/// The negation. Integers wrap around.
DROPJIT_API Value operator-(const Value& x);

/// True where `a` equals `b`. Like every comparison, it gives a bool value.
DROPJIT_API Value operator==(const Value& a, const Value& b);
/// True where `a` differs from `b`, or where either is NaN.
DROPJIT_API Value operator!=(const Value& a, const Value& b);
/// True where `a` is less than `b`.
DROPJIT_API Value operator<(const Value& a, const Value& b);
/// True where `a` is less than or equal to `b`.
DROPJIT_API Value operator<=(const Value& a, const Value& b);
/// True where `a` is greater than `b`.
DROPJIT_API Value operator>(const Value& a, const Value& b);
/// True where `a` is greater than or equal to `b`.
DROPJIT_API Value operator>=(const Value& a, const Value& b);

/// The bitwise AND of integers or bools.
DROPJIT_API Value operator&(const Value& a, const Value& b);
/// The bitwise OR of integers or bools.
DROPJIT_API Value operator|(const Value& a, const Value& b);
/// The bitwise exclusive OR of integers or bools.
DROPJIT_API Value operator^(const Value& a, const Value& b);
/// The bitwise NOT of integers or bools.
DROPJIT_API Value operator~(const Value& x);
/// The logical NOT of bools.
DROPJIT_API Value operator!(const Value& x);

/// @}
/// @name Pointwise functions
/// @{

/// Whether each element is NaN.
DROPJIT_API Value isnan(const Value& x);

/// `a` where the bool `condition` holds, and `b` elsewhere.
DROPJIT_API Value where(const Value& condition, const Value& a, const Value& b);
/// `x`, with the scalar `value` where the bool `mask` holds. It keeps the dtype of `x`.
DROPJIT_API Value masked_fill(const Value& x, const Value& mask, const Value& value);
/// The smaller of `a` and `b`, or NaN if either is NaN.
DROPJIT_API Value minimum(const Value& a, const Value& b);
/// The larger of `a` and `b`, or NaN if either is NaN.
DROPJIT_API Value maximum(const Value& a, const Value& b);
/// Limits `x` to a range: `minimum(maximum(x, min), max)`. Pass `{}` to leave out one bound.
DROPJIT_API Value clamp(const Value& x, const Value& min, const Value& max = {});
/// The absolute value.
DROPJIT_API Value abs(const Value& x);
/// The sign of `x` as -1, 0 or 1. NaN gives 0.
DROPJIT_API Value sign(const Value& x);
/// The largest whole number that is not above `x`.
DROPJIT_API Value floor(const Value& x);
/// The square, `x * x`.
DROPJIT_API Value square(const Value& x);
/// `x` to the power of `exponent`. Two integers give an integer.
DROPJIT_API Value pow(const Value& x, const Value& exponent);
/// Returns `x`, but stops derivatives from flowing through it.
DROPJIT_API Value detach(const Value& x);

/// @}
/// @name Elementary functions
/// An integer operand gives a float32 result.
/// @{

/// The exponential, e to the power of `x`.
DROPJIT_API Value exp(const Value& x);
/// The natural logarithm.
DROPJIT_API Value log(const Value& x);
/// `exp(x) - 1`, which stays accurate for `x` near 0.
DROPJIT_API Value expm1(const Value& x);
/// `log(1 + x)`, which stays accurate for `x` near 0.
DROPJIT_API Value log1p(const Value& x);
/// The sine of an angle in radians.
DROPJIT_API Value sin(const Value& x);
/// The cosine of an angle in radians.
DROPJIT_API Value cos(const Value& x);
/// The square root.
DROPJIT_API Value sqrt(const Value& x);
/// The reciprocal of the square root, `1 / sqrt(x)`.
DROPJIT_API Value rsqrt(const Value& x);
/// The hyperbolic tangent.
DROPJIT_API Value tanh(const Value& x);
/// The logistic function, `1 / (1 + exp(-x))`.
DROPJIT_API Value sigmoid(const Value& x);
/// The error function.
DROPJIT_API Value erf(const Value& x);

/// @}

/// The formula that `gelu` uses.
enum class Approximate : std::uint8_t {
  none,  ///< The exact definition, which uses `erf`.
  tanh   ///< The approximation that uses `tanh`.
};

/// @name Activations
/// @{

/// The rectified linear unit, `maximum(x, 0)`.
DROPJIT_API Value relu(const Value& x);
/// The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`, or its `tanh` approximation.
DROPJIT_API Value gelu(const Value& x, Approximate approximate = Approximate::none);
/// The sigmoid linear unit, `x * sigmoid(x)`.
DROPJIT_API Value silu(const Value& x);
/// `x` where it is positive, and `negative_slope * x` elsewhere. `negative_slope` is a scalar.
DROPJIT_API Value leaky_relu(const Value& x, const Value& negative_slope = 0.01);
/// `x` where it is positive, and `alpha * expm1(x)` elsewhere. `alpha` is a scalar.
DROPJIT_API Value elu(const Value& x, const Value& alpha = 1.0);
/// The scaled exponential linear unit, which is about `1.0507 * elu(x, 1.6733)`.
DROPJIT_API Value selu(const Value& x);
/// `log(1 + exp(beta * x)) / beta`, or just `x` where `beta * x` is above `threshold`.
DROPJIT_API Value softplus(const Value& x, const Value& beta = 1.0, const Value& threshold = 20.0);

/// @}
/// @name Ranges and casts
/// @{

/// The numbers 0, 1, 2 and so on, up to but not including `end`, which must be a constant.
DROPJIT_API Value arange(const Value& end);
/// The numbers from `start` up to but not including `end`, in steps of `step`. All three must be
/// constants. Without a `dtype`, integers give int64 and other numbers give float32.
DROPJIT_API Value arange(const Value& start, const Value& end, const Value& step = 1,
                         std::optional<DType> dtype = {});

/// Casts `x` to `dtype`. A cast to a float rounds to nearest, with ties to even. A cast from a
/// float to an integer truncates and saturates, and turns NaN into 0. Kernels hold 16-bit floats as
/// float32, so a cast to a 16-bit float rounds even if `x` already has that dtype.
DROPJIT_API Value to(const Value& x, DType dtype);
/// Casts `x` to the dtype of `other`.
DROPJIT_API Value to(const Value& x, const Value& other);

/// Repeats `x` along new leading axes and along axes of extent 1.
DROPJIT_API Value broadcast_to(const Value& x, const Shape& shape);
/// @}
/// @name Shapes and parts
/// Negative axes count from the end.
/// @{

/// Gives the elements of `x`, in row-major order, another shape. One extent may be -1, and is then
/// inferred.
DROPJIT_API Value reshape(const Value& x, const Shape& shape);
/// Reorders the axes: axis `i` of the result is axis `dims[i]` of `x`.
DROPJIT_API Value permute(const Value& x, const Axes& dims);
/// Swaps two axes.
DROPJIT_API Value transpose(const Value& x, std::int64_t dim0, std::int64_t dim1);
/// Removes every axis of extent 1.
DROPJIT_API Value squeeze(const Value& x);
/// Removes each of the axes `dim` that has extent 1.
DROPJIT_API Value squeeze(const Value& x, const Axes& dim);
/// Adds an axis of extent 1, which is axis `dim` of the result.
DROPJIT_API Value unsqueeze(const Value& x, std::int64_t dim);

/// Slices `x` along `dim`, as `start:end:step` does in Python. A negative bound counts from the
/// end, a bound outside the axis is clamped, and a negative step goes backwards. Either bound may
/// be `{}`.
DROPJIT_API Value slice(const Value& x, std::int64_t dim, std::optional<std::int64_t> start,
                        std::optional<std::int64_t> end = {}, std::int64_t step = 1);
/// Takes `length` elements along `dim`, beginning at `start`. They must all lie within the axis.
DROPJIT_API Value narrow(const Value& x, std::int64_t dim, std::int64_t start, std::int64_t length);
/// Cuts `x` along `dim` into at most `chunks` equal parts. The last may be shorter.
DROPJIT_API Values chunk(const Value& x, std::int64_t chunks, std::int64_t dim = 0);
/// Reverses the order of the elements along each of the axes `dims`.
DROPJIT_API Value flip(const Value& x, const Axes& dims);
/// Joins values end to end along `dim`. Their other extents must agree.
DROPJIT_API Value cat(const Values& values, std::int64_t dim = 0);
/// Joins values of one shape along a new axis, which is axis `dim` of the result.
DROPJIT_API Value stack(const Values& values, std::int64_t dim = 0);

/// @}
/// @name Reductions
/// A reduction covers all axes, or only the axes `dim`. If `keepdim` is true, the reduced axes stay
/// in the result with extent 1.
/// @{

/// The sum of all elements. Integers and bools give int64.
DROPJIT_API Value sum(const Value& x);
/// The sum over the axes `dim`. Integers and bools give int64.
DROPJIT_API Value sum(const Value& x, const Axes& dim, bool keepdim = false);
/// The mean of all elements of a floating-point `x`.
DROPJIT_API Value mean(const Value& x);
/// The mean of a floating-point `x` over the axes `dim`.
DROPJIT_API Value mean(const Value& x, const Axes& dim, bool keepdim = false);
/// The largest element, or NaN if any element is NaN. `x` must not be empty.
DROPJIT_API Value max(const Value& x);
/// The largest element over the axes `dim`. Unlike PyTorch's `max`, it returns no indices.
DROPJIT_API Value max(const Value& x, const Axes& dim, bool keepdim = false);

/// The smallest element, or NaN if any element is NaN. `x` must not be empty.
DROPJIT_API Value min(const Value& x);
/// The smallest element over the axes `dim`. Unlike PyTorch's `min`, it returns no indices.
DROPJIT_API Value min(const Value& x, const Axes& dim, bool keepdim = false);
/// Whether any element is non-zero. The result is bool, or uint8 if `x` is uint8.
DROPJIT_API Value any(const Value& x);
/// Whether any element over the axes `dim` is non-zero.
DROPJIT_API Value any(const Value& x, const Axes& dim, bool keepdim = false);
/// Whether every element is non-zero. The result is bool, or uint8 if `x` is uint8.
DROPJIT_API Value all(const Value& x);
/// Whether every element over the axes `dim` is non-zero.
DROPJIT_API Value all(const Value& x, const Axes& dim, bool keepdim = false);
/// The unbiased variance of all elements: `sum(square(x - mean(x))) / (count - 1)`.
DROPJIT_API Value var(const Value& x);
/// The variance over the axes `dim`. The sum of squared deviations from the mean is divided by
/// `count - correction`. `correction` must be a constant.
DROPJIT_API Value var(const Value& x, const Axes& dim, const Value& correction = 1,
                      bool keepdim = false);
/// The standard deviation of all elements, which is the square root of `var(x)`.
DROPJIT_API Value std(const Value& x);
/// The standard deviation over the axes `dim`, which is the square root of `var`.
DROPJIT_API Value std(const Value& x, const Axes& dim, const Value& correction = 1,
                      bool keepdim = false);
/// Makes `var(x, dim, true)` a compile error, since `true` was meant for `keepdim`.
template <std::same_as<bool> Bool>
Value var(const Value& x, const Axes& dim, Bool correction, bool keepdim = false) = delete;
/// Makes `std(x, dim, true)` a compile error, since `true` was meant for `keepdim`.
template <std::same_as<bool> Bool>
Value std(const Value& x, const Axes& dim, Bool correction, bool keepdim = false) = delete;
/// `log(sum(exp(x)))` over the axes `dim`, computed without intermediate overflow.
DROPJIT_API Value logsumexp(const Value& x, const Axes& dim, bool keepdim = false);

/// `exp(x)`, scaled to sum to 1 along `dim`. A row that is all minus infinity gives NaN.
DROPJIT_API Value softmax(const Value& x, int dim = -1);
/// @}
/// @name Softmax and norms
/// `x` is floating-point, and the result has its dtype and shape.
/// @{

/// The logarithm of `softmax`. It stays finite where the softmax itself would underflow to 0.
DROPJIT_API Value log_softmax(const Value& x, int dim = -1);

/// Normalises each row to mean 0 and variance 1, then multiplies by `weight` and adds `bias`. A row
/// is the last axis of `x`, or as many trailing axes as `weight` or `bias` has. `eps` is added to
/// the variance.
DROPJIT_API Value layer_norm(const Value& x, const std::optional<Value>& weight = {},
                             const std::optional<Value>& bias = {}, const Value& eps = 1e-5);
/// Divides each row by its root mean square, then multiplies by `weight`. A row is the last axis of
/// `x`, or as many trailing axes as `weight` has. `eps` is added to the mean square. It defaults to
/// the machine epsilon of float64 for a float64 `x`, and to that of float32 otherwise.
DROPJIT_API Value rms_norm(const Value& x, const std::optional<Value>& weight = {},
                           const std::optional<Value>& eps = {});

/// @}

}  // namespace dropjit
