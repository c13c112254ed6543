// Adds up the partial sums of a row's threads, which lie in one warp, by halving.
template <class T>
__device__ __forceinline__ T sum_along_x(T partial) {
  const u32 first = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x % 32;
  const u32 threads = 0xFFFFFFFFu >> (32 - blockDim.x) << first;
  for (u32 distance = blockDim.x / 2; distance > 0; distance /= 2) {
    partial = plus(partial, T(__shfl_xor_sync(threads, partial, distance)));
  }
  return partial;
}
