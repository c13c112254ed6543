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

/// The sum of the parts, each in its place in `shape`. Those that do not overlap are joined and not
/// added, so that each is written once. No parts give no value.
Value scatter(const std::vector<Part>& parts, const Shape& shape);

}  // namespace dropjit::rules
