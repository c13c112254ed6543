// Sums the terms of a team's threads down its rows. The threads whose y is 0 get the totals.
template <class Terms>
__device__ __forceinline__ void reduce_along_y(u8* scratch, Terms& terms) {
  Terms* const own = reinterpret_cast<Terms*>(scratch) +
                     (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  for (u32 distance = 1; distance < blockDim.y; distance *= 2) {
    const u32 place = threadIdx.y & (2 * distance - 1);
    if (place == distance) *own = terms;
    __syncthreads();
    if (place == 0) terms = terms + own[distance * blockDim.x];
  }
  __syncthreads();  // The next total writes to the same memory.
}
