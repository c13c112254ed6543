#pragma once

// The transpose of slicing: parts of a value are put in their places, with zeros between them.

#include <dropjit/value.hpp>

#include <vector>

namespace dropjit::rules {

/// Elements that belong at `start`, `start + step` and so on along `axis`. The step is positive.
struct Part {
  Value value;
  std::size_t axis = 0;
  std::int64_t start = 0;
  std::int64_t step = 1;
};

/// The sum of the parts, each at its place in zeros of `shape`. Parts that do not overlap are
/// joined by `cat` and not added, so that each is written once. With no parts, the result is an
/// undefined `Value`.
Value scatter(const std::vector<Part>& parts, const Shape& shape);

}  // namespace dropjit::rules
