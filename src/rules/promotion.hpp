#pragma once

// PyTorch's rules for the dtype and the shape of a result.

#include <string_view>
#include <vector>

#include "jit/graph/trace.hpp"

namespace dropjit::rules {

/// The dtype that `operands` are promoted to. Throws `TypeError` if one of them is a key.
DType common_dtype(std::string_view operation, const std::vector<Value>& operands);

/// The same, but floating-point: integers give float32, or float64 if all are host scalars.
DType float_dtype(std::string_view operation, const std::vector<Value>& operands);

/// The shape that `operands` broadcast to. Throws `ValueError` if there is none.
Shape common_shape(std::string_view operation, const std::vector<Value>& operands);

/// Throws `TypeError` unless `x`, which the operation calls `name`, is floating-point.
void require_floating(std::string_view operation, std::string_view name, const Value& x);

/// Throws unless `x` is a number or a value of rank 0.
void require_scalar(std::string_view operation, std::string_view name, const Value& x);

/// The value of `x`. Throws `TypeError` unless it is a constant at trace time.
double require_constant(std::string_view operation, std::string_view name, const Value& x);

/// Whether all are host scalars.
bool all_weak(const std::vector<Value>& operands);

/// An implicit conversion. Unlike `to`, it does not round to a 16-bit float's precision.
Value promote(const Value& x, DType dtype);

/// `x`, promoted to its `float_dtype`.
Value as_float(std::string_view operation, const Value& x);

}  // namespace dropjit::rules
