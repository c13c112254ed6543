#pragma once

// Arithmetic on shapes and strides.

#include <dropjit/tensor.hpp>

#include <optional>
#include <string_view>

namespace dropjit::jit {

constexpr bool is_key(DType dtype) { return dtype == DType::uint64 || dtype == DType::saved_key; }
constexpr bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }
constexpr bool is_floating(DType dtype) {
  return is_half(dtype) || dtype == DType::float32 || dtype == DType::float64;
}

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return count / size + (count % size != 0 ? 1 : 0);
}

/// `count` times `value`.
Dims filled(std::size_t count, std::int64_t value);
/// 0, 1, ..., `count` - 1.
Dims counting(std::size_t count);
Dims inserted(const Dims& dims, std::size_t axis, std::int64_t value);
Dims removed(const Dims& dims, std::size_t axis);

Strides row_major(const Shape& shape);
/// The bytes of a row-major tensor. Throws `ValueError` if that overflows.
std::size_t byte_count(DType dtype, const Shape& shape);

/// The strides that view the same elements under `new_shape`, if there are any.
std::optional<Strides> restride(const Shape& shape, const Strides& strides, const Shape& new_shape);

/// Whether `shape` can be repeated to fill `target`.
bool broadcasts_to(const Shape& shape, const Shape& target);

/// `axis` counted from the front. Throws a `ValueError` that opens with `what` if out of range.
std::size_t normalize_axis(std::string_view what, std::int64_t axis, std::size_t rank);

}  // namespace dropjit::jit
