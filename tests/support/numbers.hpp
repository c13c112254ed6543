#pragma once

// Converts between an element's bits and its number, following the definition of each format.

#include <dropjit/dtype.hpp>

#include <cstdint>

namespace test {

/// The number that an element's bits stand for.
double decode(dropjit::DType dtype, std::uint64_t bits);

/// The bits of the element nearest to `value`, with ties to even. For an integer dtype, `value`
/// must be exactly representable.
std::uint64_t encode(dropjit::DType dtype, double value);

}  // namespace test
