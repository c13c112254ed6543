template <class T, class Index>
__device__ __forceinline__ void store_strided(T* address, Index step, u32 count, Run<T> run) {
#pragma unroll
  for (u32 lane = 0; lane < 8; ++lane) {
    if (lane < count) address[step * Index(lane)] = run[lane];
  }
}
