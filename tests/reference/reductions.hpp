#pragma once

// Reductions, softmax and the norms, each from its definition and in long double.

#include "reference/array.hpp"

namespace reference {

Array sum(const Array& x, const Shape& dims, bool keepdim);
Array largest(const Array& x, const Shape& dims, bool keepdim);
Array smallest(const Array& x, const Shape& dims, bool keepdim);
/// The variance and the standard deviation, both with a correction of 1: they divide by n - 1.
Array variance(const Array& x, const Shape& dims, bool keepdim);
Array deviation(const Array& x, const Shape& dims, bool keepdim);
Array log_sum_exp(const Array& x, const Shape& dims, bool keepdim);
Array softmax(const Array& x, std::int64_t dim, bool logarithm);
/// Normalises over the last `axes` axes: layer norm if `centres`, and otherwise RMS norm.
Array normalized(const Array& x, std::size_t axes, bool centres, double eps);

}  // namespace reference
