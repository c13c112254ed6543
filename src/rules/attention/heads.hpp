#pragma once

// How a kernel finds one head of each buffer, on any back end.

#include "jit/emit/builder.hpp"
#include "rules/attention/call.hpp"

namespace dropjit::rules::sdpa {

/// In the order of `operand`.
inline constexpr std::array<std::string_view, operand::count> operand_names = {
    "q", "k", "v", "mask", "scale", "gain", "key", "threshold", "start", "diagonal"};

/// The axes `[..., G, H / G]`. A head's number is its row-major index in them.
inline Shape head_axes(const Shape& q, const Extents& extents) {
  const std::int64_t in_group = extents.heads / extents.groups;
  Shape axes = without_matrix(q);
  axes[axes.size() - 1] /= in_group;
  axes.push_back(in_group);
  return axes;
}

/// Converts strides along `[..., H]`, or along `[..., G]` if `of_groups`, to strides along the
/// `axes` from `head_axes`.
inline Strides head_strides(const Shape& axes, const Strides& strides, bool of_groups) {
  Strides split = strides;
  split.push_back(of_groups ? 0 : strides.back());
  if (!of_groups) split[strides.size() - 1] *= axes.back();
  return split;
}

/// A head's offset in a buffer. `x` is the head's number, and then an extent and a stride for each
/// axis.
inline jit::Expr head_offset(std::span<const jit::Expr> x) {
  jit::Expr rest = x[0];
  jit::Expr offset = rest.like(0);
  for (std::size_t at = x.size() - 2; at > 1; at -= 2) {
    offset = offset + rest % x[at] * x[at + 1];
    rest = rest / x[at];
  }
  return offset + rest * x[2];
}

}  // namespace dropjit::rules::sdpa
