#pragma once

// A call of `attention`, as arrays in host memory.

#include <optional>

#include "reference/array.hpp"

namespace reference::attention {

/// The arguments of a problem, in order. A derivative's own arguments follow.
namespace at {
enum : std::uint8_t { key, q, k, v, mask, scale, p, count };
}

using Positions = std::vector<std::size_t>;

/// A host scalar.
Array number(double value);
Array filled(const Shape& shape, const std::vector<double>& values, DType dtype = DType::float32);
/// Seeded values in [-2, 2), or bools of which three in four are true.
Array sample(const Shape& shape, unsigned seed, DType dtype = DType::float32);
/// One seeded key for each element of `shape`.
Array sample_keys(const Shape& shape);

struct Problem {
  Array q;
  Array k;
  Array v;
  std::optional<Array> mask{};
  std::optional<Array> scale{};
  Array p = number(0.25);
  Array key = sample_keys({});
  bool train = true;
  bool is_causal = false;
  std::optional<Shape> global_shape{};
  std::optional<Shape> offset{};

  /// An absent mask or scale is a number that nothing reads.
  Arrays arguments() const;
  /// The same problem with other arguments.
  Problem with(const Arrays& arguments) const;
  /// q, k, v, and the mask if it has a gradient.
  Positions inputs() const;
  std::string describe() const;
};

Problem sample_problem(const Shape& q, const Shape& k, const Shape& v,
                       DType dtype = DType::float32);

/// Float32 with an additive mask, and head sizes 5 and 7. `heads` and `groups` are the leading
/// axes. All such problems of one rank share their generic kernels, so most tests start from one.
Problem usual_problem(const Shape& heads, const Shape& groups, std::int64_t queries,
                      std::int64_t keys);

}  // namespace reference::attention
