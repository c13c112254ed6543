#pragma once

// Arithmetic on shapes and strides.

#include <dropjit/tensor.hpp>

#include <optional>
#include <string_view>
#include <vector>

#include "jit/tensor/dtypes.hpp"

namespace dropjit::jit {

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return count / size + (count % size != 0 ? 1 : 0);
}

/// A list of `count` copies of `value`.
Dims filled(std::size_t count, std::int64_t value);
/// 0, 1, ..., `count` - 1.
Dims counting(std::size_t count);
Dims inserted(const Dims& dims, std::size_t axis, std::int64_t value);
Dims replaced(Dims dims, std::size_t axis, std::int64_t value);
Dims removed(const Dims& dims, std::size_t axis);

Strides row_major(const Shape& shape);
/// The bytes of a row-major tensor. Throws `ValueError` if that overflows.
std::size_t byte_count(DType dtype, const Shape& shape);

/// The strides that view the same elements under `new_shape`, if there are any.
std::optional<Strides> restride(const Shape& shape, const Strides& strides, const Shape& new_shape);

/// Whether `shape` can be repeated to fill `target`.
bool broadcasts_to(const Shape& shape, const Shape& target);

/// Turns `axis`, which counts from the end if it is negative, into an index. Throws a `ValueError`
/// that starts with `what` if it is out of range.
std::size_t normalize_axis(std::string_view what, std::int64_t axis, std::size_t rank);

/// Like `normalize_axis`, but as in PyTorch a scalar has an axis 0, which is also its axis -1.
std::size_t named_axis(std::string_view what, std::int64_t axis, std::size_t rank);

/// For each axis, whether `axes` names it, as `named_axis` reads them. Throws if an axis repeats.
std::vector<bool> named_axes(std::string_view what, const Dims& axes, std::size_t rank);

}  // namespace dropjit::jit
