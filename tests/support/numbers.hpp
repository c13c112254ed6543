#pragma once

// Elements as bits and as numbers, by the definitions of the formats.

#include <dropjit/dtype.hpp>

#include <cstdint>

namespace test {

/// The number that an element's bits stand for.
double decode(dropjit::DType dtype, std::uint64_t bits);

/// The element nearest to `value`, ties to even. For an integer dtype, `value` must be one of its.
std::uint64_t encode(dropjit::DType dtype, double value);

}  // namespace test
