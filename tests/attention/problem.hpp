#pragma once

// A call of `attention`, as arrays in host memory.

#include <optional>

#include "reference/array.hpp"

namespace reference::attention {

/// The positions of a problem's arguments. A derivative's tangents or cotangents come after them.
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

  /// The arguments in the order of `at`. A missing mask or scale becomes a number that nothing
  /// reads.
  Arrays arguments() const;
  /// The same problem with other arguments.
  Problem with(const Arrays& arguments) const;
  /// The positions of q, k and v, and of the mask if it has a gradient.
  Positions inputs() const;
  std::string describe() const;
};

Problem sample_problem(const Shape& q, const Shape& k, const Shape& v,
                       DType dtype = DType::float32);

/// A float32 problem with an additive mask, and head sizes 5 and 7. `heads` gives the leading axes
/// of q, and `groups` those of k and v. All such problems of one rank share their generic kernels,
/// so most tests start from one.
Problem usual_problem(const Shape& heads, const Shape& groups, std::int64_t queries,
                      std::int64_t keys);

}  // namespace reference::attention
