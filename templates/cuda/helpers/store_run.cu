template <class T>
__device__ __forceinline__ void store_run(T* address, u32 count, Run<T> run) {
  if (!run.is_wide(address, count)) {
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
