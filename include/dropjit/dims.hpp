#pragma once

/// @file
/// Shapes, strides and lists of axes.

#include <dropjit/export.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace dropjit {

/// The most axes a tensor or a traced value may have. The trailing 2 of a key array is not counted.
inline constexpr std::size_t max_rank = 12;

/// One integer per axis, stored inline so that handling a tensor allocates nothing.
class DROPJIT_API Dims {
 public:
  /// The type of each value.
  using value_type = std::int64_t;

  /// An empty list, which is the shape of a scalar.
  Dims() = default;
  /// Copies `values`. Throws `ValueError` if they exceed the capacity, which is `max_rank + 3`.
  Dims(std::span<const std::int64_t> values);
  /// Copies a braced list, such as `{32, 768}`.
  Dims(std::initializer_list<std::int64_t> values) : Dims(std::span(values)) {}
  /// Copies a vector.
  Dims(const std::vector<std::int64_t>& values) : Dims(std::span(values)) {}

  /// Appends a value. Throws `ValueError` if the list is full.
  void push_back(std::int64_t value);

  /// The number of values.
  std::size_t size() const { return size_; }
  /// Whether there are no values.
  bool empty() const { return size_ == 0; }
  /// The value for `axis`, which must be below `size()`.
  std::int64_t& operator[](std::size_t axis) { return values_[axis]; }
  /// The value for `axis`, which must be below `size()`.
  std::int64_t operator[](std::size_t axis) const { return values_[axis]; }
  /// The last value. The list must not be empty.
  std::int64_t back() const { return values_[size_ - 1]; }
  /// An iterator to the first value.
  std::int64_t* begin() { return values_.data(); }
  /// An iterator past the last value.
  std::int64_t* end() { return values_.data() + size_; }
  /// A read-only iterator to the first value.
  const std::int64_t* begin() const { return values_.data(); }
  /// A read-only iterator past the last value.
  const std::int64_t* end() const { return values_.data() + size_; }

  /// Whether both lists have the same values in the same order.
  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, max_rank + 3> values_{};
  std::size_t size_ = 0;
};

/// A tensor's extent, or size, along each axis.
using Shape = Dims;
/// The distance between neighbouring elements along each axis, counted in elements. A stride may be
/// zero or negative.
using Strides = Dims;

/// One axis or a list of them. Negative axes count from the end.
class Axes : public Dims {
 public:
  /// Takes a braced list, a vector or a span of axes.
  using Dims::Dims;
  /// No axes.
  Axes() = default;
  /// A single axis.
  Axes(std::int64_t axis) : Dims{axis} {}
  /// Makes `sum(x, true)` a compile error, since `true` was meant for `keepdim` and not as axis 1.
  template <std::same_as<bool> Bool>
  Axes(Bool) = delete;
  /// The axes in a list.
  Axes(const Dims& axes) : Dims(axes) {}
};

/// The number of elements of a shape. Throws `ValueError` on a negative extent or an overflow.
DROPJIT_API std::int64_t element_count(const Shape& shape);

/// Formats a list as text, such as "[32, 512, 768]".
DROPJIT_API std::string to_string(const Dims& dims);

}  // namespace dropjit
