#pragma once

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
  using value_type = std::int64_t;

  /// No values: the shape of a scalar.
  Dims() = default;
  /// Copies the values. Throws `ValueError` if there are far more than `max_rank`.
  Dims(std::span<const std::int64_t> values);
  Dims(std::initializer_list<std::int64_t> values) : Dims(std::span(values)) {}
  Dims(const std::vector<std::int64_t>& values) : Dims(std::span(values)) {}

  /// Appends a value.
  void push_back(std::int64_t value);

  /// The read and write access of a standard container.
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t& operator[](std::size_t axis) { return values_[axis]; }
  std::int64_t operator[](std::size_t axis) const { return values_[axis]; }
  std::int64_t back() const { return values_[size_ - 1]; }
  std::int64_t* begin() { return values_.data(); }
  std::int64_t* end() { return values_.data() + size_; }
  const std::int64_t* begin() const { return values_.data(); }
  const std::int64_t* end() const { return values_.data() + size_; }

  /// Whether the values are the same.
  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<std::int64_t, max_rank + 3> values_{};
  std::size_t size_ = 0;
};

/// The extent of each axis.
using Shape = Dims;
/// The step along each axis, in elements. It may be zero or negative.
using Strides = Dims;

/// One axis or a list of them. Negative axes count from the end.
class Axes : public Dims {
 public:
  /// The axes of a list, no axis, or one.
  using Dims::Dims;
  Axes() = default;
  Axes(std::int64_t axis) : Dims{axis} {}
  /// Refuses `sum(x, true)`, where `keepdim` was meant.
  template <std::same_as<bool> Bool>
  Axes(Bool) = delete;
  Axes(const Dims& axes) : Dims(axes) {}
};

/// The number of elements of a shape. Throws `ValueError` on a negative extent or an overflow.
DROPJIT_API std::int64_t element_count(const Shape& shape);

/// The values as "[32, 512, 768]".
DROPJIT_API std::string to_string(const Dims& dims);

}  // namespace dropjit
