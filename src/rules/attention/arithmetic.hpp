#pragma once

// The scalar arithmetic that attention's kernels share across back ends.

#include "jit/emit/storage.hpp"
#include "rules/float_bits.hpp"

namespace dropjit::rules::sdpa {

inline jit::Expr converted(jit::Expr x, jit::Scalar type) {
  return x.type() == type ? x : convert(x, type);
}

/// Converts a result for storing. Adding 0 turns -0 into +0, since the sign of a zero could
/// otherwise depend on how many masked keys were skipped.
inline jit::Expr as_result(jit::Expr x, DType dtype) {
  return to_storage(converted(x + 0, jit::compute_type(dtype)), dtype);
}

/// The reciprocal of a query's total weight, or 0 if all its keys are masked and the total is 0.
inline jit::Expr reciprocal(jit::Expr total) { return select(equal(total, 0), total, 1 / total); }

/// Applies a mask's `entry` to a score. `dtype` is the mask's own, but `entry` has already been
/// converted to the score's type.
inline jit::Expr masked(jit::Expr score, jit::Expr entry, DType dtype) {
  return dtype == DType::boolean ? select(entry > 0, score, score.like(-infinity)) : score + entry;
}

}  // namespace dropjit::rules::sdpa
