__shared__ u64 partials[8][max_threads];

// Adds up the partial sums of a column's threads by halving, and leaves the sums where y is 0.
template <class T>
__device__ __forceinline__ void sum_along_y(T (&sums)[8]) {
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  for (u32 distance = blockDim.y / 2; distance > 0; distance /= 2) {
    if (threadIdx.y >= distance && threadIdx.y < 2 * distance) {
#pragma unroll
      for (u32 lane = 0; lane < 8; ++lane) partials[lane][thread] = bits_as<u64>(sums[lane]);
    }
    __syncthreads();
    if (threadIdx.y < distance) {
#pragma unroll
      for (u32 lane = 0; lane < 8; ++lane) {
        sums[lane] = plus(sums[lane], bits_as<T>(partials[lane][thread + distance * blockDim.x]));
      }
    }
  }
  __syncthreads();  // The next sum writes to the same memory.
}
