#pragma once

// Generates ("draws") random programs and their arguments, for the tests of laws.

#include "reference/program.hpp"

namespace reference {

/// What kind of case to draw.
struct Recipe {
  int operations = 6;            ///< The most operations in the program.
  int levels = 0;                ///< The number of nested vmaps.
  std::int64_t elements = 5000;  ///< The most elements in one value of one member.
  std::size_t rank = 12;         ///< The highest rank, batch axes included.
  /// Keeps to float64, away from poles and jumps, so that finite differences approximate
  /// derivatives.
  bool smooth = false;
  /// The operations to draw from. All if empty.
  std::span<const std::string_view> only{};
};

Case draw_case(Random& random, const Recipe& recipe);

/// Cases that apply every operation that takes `dtype` to arguments of that dtype. The operations
/// are packed into as few programs as the limit on a program's results allows.
std::vector<Case> every_operation(DType dtype);

/// Random numbers of all magnitudes, special values included.
Array draw_numbers(Random& random, DType dtype, const Shape& shape);

/// Inputs for testing casts from `dtype`. If it has at most 65,536 values, these are all of them.
/// Otherwise they lie at and next to the rounding ties and the limits of the narrower dtypes.
Array cast_samples(DType dtype);

/// Calls `check` with `cases` consecutive seeds, starting at 1. The environment variables
/// DROPJIT_TEST_CASES and DROPJIT_TEST_SEED override the count and the first seed.
void for_each_seed(std::uint64_t cases, const std::function<void(std::uint64_t seed)>& check);

}  // namespace reference
