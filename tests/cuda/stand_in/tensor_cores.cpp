#include "tensor_cores.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "fragments.hpp"

namespace stand_in {
namespace {

using Lanes = std::span<const Operands, 32>;

/// Registers hold their lower element in their lower bits, as memory does.
std::uint16_t element(const void* elements, unsigned index) {
  std::uint16_t bits = 0;
  std::memcpy(&bits, static_cast<const char*>(elements) + index * sizeof bits, sizeof bits);
  return bits;
}

template <bool is_bfloat16>
double widen(std::uint16_t bits) {
  if (is_bfloat16) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  const int exponent = bits >> 10 & 31;
  const int mantissa = bits & 1023;
  const double special = mantissa == 0 ? INFINITY : NAN;
  const double size = exponent == 31  ? special
                      : exponent == 0 ? std::ldexp(mantissa, -24)
                                      : std::ldexp(1024 + mantissa, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

template <bool transposed>
void load(Lanes lanes) {
  for (unsigned lane = 0; lane < 32; ++lane) {
    std::uint16_t elements[8];
    for (unsigned i = 0; i < 8; ++i) {
      const auto [row, column] = fragments::of_load(lane, i, transposed);
      elements[i] = element(lanes[row].a, column);
    }
    std::memcpy(lanes[lane].result, elements, sizeof elements);
  }
}

/// A GPU does not specify the order or the rounding of the additions. Here each sum is rounded
/// once.
template <bool is_bfloat16>
void multiply(Lanes lanes) {
  double a[16][16];
  double b[16][8];
  for (unsigned lane = 0; lane < 32; ++lane) {
    for (unsigned i = 0; i < 8; ++i) {
      const auto [row, column] = fragments::of_a(lane, i);
      a[row][column] = widen<is_bfloat16>(element(lanes[lane].a, i));
    }
    for (unsigned i = 0; i < 4; ++i) {
      const auto [row, column] = fragments::of_b(lane, i);
      b[row][column] = widen<is_bfloat16>(element(lanes[lane].b, i));
    }
  }
  for (unsigned lane = 0; lane < 32; ++lane) {
    auto* const sums = static_cast<float*>(lanes[lane].result);
    for (unsigned i = 0; i < 4; ++i) {
      const auto [row, column] = fragments::of_sums(lane, i);
      double sum = sums[i];
      for (unsigned term = 0; term < 16; ++term) sum += a[row][term] * b[term][column];
      sums[i] = static_cast<float>(sum);
    }
  }
}

}  // namespace

WarpInstruction load_matrices(bool transposed) { return transposed ? load<true> : load<false>; }

WarpInstruction multiply_add(bool is_bfloat16) {
  return is_bfloat16 ? multiply<true> : multiply<false>;
}

}  // namespace stand_in
