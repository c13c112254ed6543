// Writes a thread's terms to shared memory, for the thread of row `owner` that has the same
// columns.
template <class Terms>
__device__ __forceinline__ void hand_over(Terms* slots, u32 owner, Terms terms) {
  const u32 distance = threadIdx.y ^ owner;
  if (distance > 0) slots[(distance - 1) * blockDim.x + threadIdx.x] = terms;
}

// The sum of the owner's terms and those that were handed over. A distance is a row's number XOR
// the owner's, so adding the distances pairwise also adds the rows pairwise.
template <u32 rows, u32 distance = 0, class Terms>
__device__ __forceinline__ Terms take_over(const Terms* slots, Terms own) {
  if constexpr (rows > 1) {
    return take_over<rows / 2, distance>(slots, own) +
           take_over<rows / 2, distance + rows / 2>(slots, own);
  } else if constexpr (distance > 0) {
    return slots[(distance - 1) * blockDim.x + threadIdx.x];
  } else {
    return own;
  }
}
