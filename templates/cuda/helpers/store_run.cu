template <class T, class Index>
__device__ __forceinline__ void store_strided(T* address, Index step, u32 count, Run<T> run) {
#pragma unroll
  for (u32 element = 0; element < 8; ++element) {
    if (element < count) address[step * Index(element)] = run[element];
  }
}

// Stores `count` elements. If `wide`, the address must be aligned and `count` must be 8.
template <class T>
__device__ __forceinline__ void store_run(T* address, u32 count, bool wide, Run<T> run) {
  if (!wide) {
    store_strided(address, 1, count, run);
  } else if constexpr (sizeof(T) == 1) {
    *reinterpret_cast<uint2*>(address) = {run.words[0], run.words[1]};
  } else {
#pragma unroll
    for (u32 i = 0; i < sizeof(T) / 2; ++i) {
      const u32* const words = run.words + 4 * i;
      reinterpret_cast<uint4*>(address)[i] = {words[0], words[1], words[2], words[3]};
    }
  }
}
