#pragma once

// Attention and its first derivatives as plain loops in float64. The results have the dtypes that
// the library's should have, but are not rounded to them.

#include "attention/problem.hpp"

namespace reference::attention {

Shape result_shape(const Problem& problem);

Array exact_result(const Problem& problem);

/// The gradients of q, k, v and the mask, each at its place among the arguments.
Arrays exact_gradients(const Problem& problem, const Array& cotangent);

/// The result's tangent, given a tangent for each of the inputs at `by`.
Array exact_tangent(const Problem& problem, const Positions& by, const Arrays& tangents);

}  // namespace reference::attention
