// Combines the results that the warps have written for the blocks of a row. Every warp computes the
// whole result for itself.
template <class Combine, u32 most_blocks, class T>
__device__ __forceinline__ T reduce_blocks(const T* results, u32 width, T identity) {
  const u32 first = most_blocks > 8 ? threadIdx.x % 32 * 8 : 0;
  Terms<Combine, T> blocks;
#pragma unroll
  for (u32 i = 0; i < 8; ++i) blocks[i] = block_terms * (first + i) < width ? results[first + i] : identity;
  return reduce_lanes<Combine>(blocks.combined(), most_blocks > 8 ? 32 : 1);
}
