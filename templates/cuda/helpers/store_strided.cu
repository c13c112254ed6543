template <class T, class Index>
__device__ __forceinline__ void store_strided(T* address, Index step, u32 count, Run<T> run) {
#pragma unroll
  for (u32 element = 0; element < 8; ++element) {
    if (element < count) address[step * Index(element)] = run[element];
  }
}
