// Combines the results that the warps have left for the blocks of a row. Each warp does it all.
template <class Combine, class T>
__device__ __forceinline__ T reduce_blocks(const T* blocks, u32 width, T partial) {
  __syncthreads();
  const u32 first = 8 * (threadIdx.x % 32);
  for (u32 block = first; block < first + 8 && block_terms * block < width; ++block) {
    partial = Combine::of(partial, blocks[block]);
  }
  __syncthreads();  // The next row writes to the same memory.
  return reduce_along_x<Combine>(partial);
}
