#pragma once

// What a warp's matrix instructions do, once all of its lanes have arrived.

#include <span>

namespace stand_in {

/// One lane's operands for a matrix instruction.
struct Operands {
  void* result = nullptr;
  const void* a = nullptr;
  const void* b = nullptr;
};

using WarpInstruction = void (*)(std::span<const Operands, 32> lanes);

/// `ldmatrix`: `a` is a row in shared memory.
WarpInstruction load_matrices(bool transposed);

/// `mma`: `result` also holds the sums so far.
WarpInstruction multiply_add(bool is_bfloat16);

}  // namespace stand_in
