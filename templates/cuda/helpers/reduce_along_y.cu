__shared__ u64 partials[8][max_threads];

// Combines the accumulators of a thread's columns by halving, and leaves the totals where y is 0.
template <class Combine, class T>
__device__ __forceinline__ void reduce_along_y(T (&totals)[8]) {
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  for (u32 distance = blockDim.y / 2; distance > 0; distance /= 2) {
    if (threadIdx.y >= distance && threadIdx.y < 2 * distance) {
#pragma unroll
      for (u32 element = 0; element < 8; ++element) partials[element][thread] = bits_as<u64>(totals[element]);
    }
    __syncthreads();
    if (threadIdx.y < distance) {
#pragma unroll
      for (u32 element = 0; element < 8; ++element) {
        const T other = bits_as<T>(partials[element][thread + distance * blockDim.x]);
        totals[element] = Combine::of(totals[element], other);
      }
    }
  }
  __syncthreads();  // The next total writes to the same memory.
}
