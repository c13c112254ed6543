// Checks the emulator's fragment layouts against CUTLASS. The kernels and the emulator could share
// a misreading of the PTX manual, but CUTLASS describes the same instructions and runs on real
// GPUs.

#include <cute/tensor.hpp>

#include "stand_in/fragments.hpp"
#include "support/catch.hpp"

namespace fragments = stand_in::fragments;

namespace {

/// CUTLASS numbers the elements of a matrix down its columns, and holds B transposed.
template <class Instruction>
void check_product() {
  using Traits = cute::MMA_Traits<Instruction>;
  const typename Traits::ALayout a;
  const typename Traits::BLayout b;
  const typename Traits::CLayout sums;
  for (unsigned lane = 0; lane < 32; ++lane) {
    for (unsigned i = 0; i < 8; ++i) {
      CAPTURE(lane, i);
      CHECK(a(lane, i) == fragments::of_a(lane, i).row + 16 * fragments::of_a(lane, i).column);
      if (i >= 4) continue;
      CHECK(b(lane, i) == fragments::of_b(lane, i).column + 8 * fragments::of_b(lane, i).row);
      CHECK(sums(lane, i) ==
            fragments::of_sums(lane, i).row + 16 * fragments::of_sums(lane, i).column);
    }
  }
}

/// CUTLASS numbers each bit that is moved, in one layout for the source and one for the
/// destination.
template <class Instruction>
void check_load(bool transposed) {
  const typename cute::Copy_Traits<Instruction>::SrcLayout read;
  const typename cute::Copy_Traits<Instruction>::DstLayout arrived;
  for (unsigned lane = 0; lane < 32; ++lane) {
    for (unsigned i = 0; i < 8; ++i) {
      CAPTURE(transposed, lane, i);
      const fragments::Place from = fragments::of_load(lane, i, transposed);
      CHECK(arrived(lane, 16 * i) == read(from.row, 16 * from.column));
    }
  }
}

}  // namespace

TEST_CASE("the stand-in's mma.m16n8k16 has CUTLASS's layouts") {
  check_product<cute::SM80_16x8x16_F32F16F16F32_TN>();
  check_product<cute::SM80_16x8x16_F32BF16BF16F32_TN>();
}

TEST_CASE("the stand-in's ldmatrix.x4 has CUTLASS's layouts") {
  check_load<cute::SM75_U32x4_LDSM_N>(false);
  check_load<cute::SM75_U16x8_LDSM_T>(true);
}
