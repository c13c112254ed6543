#include "jit/tensor/shapes.hpp"

#include <numeric>

#include "jit/text/format.hpp"

namespace dropjit {

Dims::Dims(std::span<const std::int64_t> values) : size_(values.size()) {
  if (size_ > values_.size()) jit::fail("rank {} is past the limit of {}", size_, max_rank);
  std::ranges::copy(values, values_.begin());
}

void Dims::push_back(std::int64_t value) {
  if (size_ == values_.size()) jit::fail("rank {} is past the limit of {}", size_ + 1, max_rank);
  values_[size_++] = value;
}

std::int64_t element_count(const Shape& shape) {
  // An overflow is an error even if some extent is 0, since the other extents are still multiplied
  // to give strides.
  std::int64_t count = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) jit::fail("shape {} has a negative extent", shape);
    empty = empty || extent == 0;
    if (extent != 0 && __builtin_mul_overflow(count, extent, &count)) {
      jit::fail("the size of shape {} overflows 64 bits", shape);
    }
  }
  return empty ? 0 : count;
}

std::string to_string(const Dims& dims) { return "[" + jit::join(dims) + "]"; }

namespace jit {

Dims filled(std::size_t count, std::int64_t value) {
  Dims dims;
  while (dims.size() < count) dims.push_back(value);
  return dims;
}

Dims counting(std::size_t count) {
  Dims dims = filled(count, 0);
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

Dims inserted(const Dims& dims, std::size_t axis, std::int64_t value) {
  Dims result = dims;
  result.push_back(value);
  std::rotate(result.begin() + axis, result.end() - 1, result.end());
  return result;
}

Dims replaced(Dims dims, std::size_t axis, std::int64_t value) {
  dims[axis] = value;
  return dims;
}

Dims removed(const Dims& dims, std::size_t axis) {
  Dims result;
  for (std::size_t other = 0; other < dims.size(); ++other) {
    if (other != axis) result.push_back(dims[other]);
  }
  return result;
}

Strides row_major(const Shape& shape) {
  Strides strides = shape;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

std::size_t byte_count(DType dtype, const Shape& shape) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(element_count(shape), size_of(dtype), &bytes)) {
    fail("the size in bytes of {} {} overflows 64 bits", dtype, shape);
  }
  return static_cast<std::size_t>(bytes);
}

std::optional<Strides> restride(const Shape& shape, const Strides& strides,
                                const Shape& new_shape) {
  if (element_count(shape) == 0) return row_major(new_shape);

  // Works from the innermost axis out, and splits each new axis off a run of evenly spaced
  // elements. If the run's length is not a multiple of the new extent, the run takes in the next
  // old axis, whose stride must continue the even spacing.
  Strides result = filled(new_shape.size(), 0);
  std::size_t axis = shape.size();
  std::int64_t run = 1;
  std::int64_t stride = 0;
  for (std::size_t new_axis = new_shape.size(); new_axis-- > 0;) {
    const std::int64_t extent = new_shape[new_axis];
    while (run % extent != 0) {
      if (shape[--axis] == 1) continue;
      if (run == 1) stride = strides[axis];
      if (strides[axis] != stride * run) return std::nullopt;
      run *= shape[axis];
    }
    result[new_axis] = stride;
    stride *= extent;
    run /= extent;
  }
  return result;
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.begin(), shape.end(), target.end() - shape.size(),
                    [](std::int64_t from, std::int64_t to) { return from == 1 || from == to; });
}

std::size_t normalize_axis(std::string_view what, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail("{}: axis {} is out of range for rank {}", what, axis, rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

std::size_t named_axis(std::string_view what, std::int64_t axis, std::size_t rank) {
  return rank == 0 && (axis == 0 || axis == -1) ? 0 : normalize_axis(what, axis, rank);
}

std::vector<bool> named_axes(std::string_view what, const Dims& axes, std::size_t rank) {
  std::vector<bool> named(std::max<std::size_t>(rank, 1));
  for (const std::int64_t given : axes) {
    const std::size_t axis = named_axis(what, given, rank);
    if (named[axis]) fail("{}: dim {} names axis {} twice", what, axes, axis);
    named[axis] = true;
  }
  return named;
}

}  // namespace jit
}  // namespace dropjit
