#pragma once

// Which lane holds which element in PTX's matrix instructions. These are the formulas of the PTX
// manual, under "Matrix Fragments for mma.m16n8k16 with floating point type" and "ldmatrix".
// tests/cuda/fragments_test.cpp checks them against CUTLASS's layouts.

namespace stand_in::fragments {

struct Place {
  unsigned row = 0;
  unsigned column = 0;
};

/// Element `i` of a lane's eight, in the 16 x 16 matrix A.
constexpr Place of_a(unsigned lane, unsigned i) {
  const bool is_upper = i < 2 || (i >= 4 && i < 6);
  return {(lane >> 2) + (is_upper ? 0 : 8), lane % 4 * 2 + (i & 1) + (i < 4 ? 0 : 8)};
}

/// Element `i` of a lane's four, in the 16 x 8 matrix B.
constexpr Place of_b(unsigned lane, unsigned i) {
  return {lane % 4 * 2 + (i & 1) + (i < 2 ? 0 : 8), lane >> 2};
}

/// Element `i` of a lane's four, in the 16 x 8 matrix of sums.
constexpr Place of_sums(unsigned lane, unsigned i) {
  return {(lane >> 2) + (i < 2 ? 0 : 8), lane % 4 * 2 + (i & 1)};
}

/// Element `i` of the eight that `ldmatrix.x4` gives a lane. A row's number is that of the lane
/// that supplied the row's address.
constexpr Place of_load(unsigned lane, unsigned i, bool transposed) {
  const unsigned first_row = i / 2 * 8;
  const unsigned along = lane % 4 * 2 + (i & 1);
  return transposed ? Place{first_row + along, lane >> 2} : Place{first_row + (lane >> 2), along};
}

}  // namespace stand_in::fragments
