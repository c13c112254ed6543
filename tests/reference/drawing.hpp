#pragma once

// Draws programs and their arguments.

#include "reference/program.hpp"

namespace reference {

/// What kind of case to draw.
struct Recipe {
  int operations = 6;            ///< At most.
  int levels = 0;                ///< Of vmap.
  std::int64_t elements = 5000;  ///< At most, in one value of one member.
  std::size_t rank = 12;         ///< At most, batch axes included.
  /// Only float64, away from poles and jumps, so that differences approximate derivatives.
  bool smooth = false;
  /// The operations to draw from. All if empty.
  std::span<const std::string_view> only{};
};

Case draw_case(Random& random, const Recipe& recipe);

/// Every operation that takes `dtype`, applied to arguments of that dtype. They are in as few
/// programs as the limit on results allows.
std::vector<Case> every_operation(DType dtype);

/// Numbers of all sizes, special ones included.
Array draw_numbers(Random& random, DType dtype, const Shape& shape);

/// Values that test casts from `dtype`: all it has if that is at most 65,536, and otherwise those
/// at and next to ties and limits of the narrower dtypes.
Array cast_samples(DType dtype);

/// Calls `check` with `cases` seeds, or DROPJIT_TEST_CASES, from DROPJIT_TEST_SEED or else 1 on.
void for_each_seed(std::uint64_t cases, const std::function<void(std::uint64_t seed)>& check);

}  // namespace reference
