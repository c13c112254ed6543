// Loads `count` elements, and pads them with zeros. If `wide`, the address must be aligned and
// `count` must be 8 or 0.
template <class T>
__device__ __forceinline__ Run<T> load_run(const T* address, u32 count, bool wide) {
  Run<T> run;
  if (!wide) {
#pragma unroll
    for (u32 element = 0; element < 8; ++element) {
      if (element < count) run.set(element, address[element]);
    }
  } else if (count == 0) {
  } else if constexpr (sizeof(T) == 1) {
    const uint2 part = *reinterpret_cast<const uint2*>(address);
    run.words[0] = part.x, run.words[1] = part.y;
  } else {
#pragma unroll
    for (u32 i = 0; i < sizeof(T) / 2; ++i) {
      const uint4 part = reinterpret_cast<const uint4*>(address)[i];
      u32* const words = run.words + 4 * i;
      words[0] = part.x, words[1] = part.y, words[2] = part.z, words[3] = part.w;
    }
  }
  return run;
}
