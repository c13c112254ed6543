// Combines the accumulators of a block of terms by halving. They lie in one warp, and each gets the result.
template <class Combine, class T>
__device__ __forceinline__ T reduce_along_x(T partial) {
  const u32 accumulators = blockDim.x < 32 ? blockDim.x : 32;
  const u32 first = (threadIdx.z * blockDim.y + threadIdx.y) * accumulators % 32;
  const u32 threads = 0xFFFFFFFFu >> (32 - accumulators) << first;
  for (u32 distance = accumulators / 2; distance > 0; distance /= 2) {
    partial = Combine::of(partial, T(__shfl_xor_sync(threads, partial, distance)));
  }
  return partial;
}
