// Eight elements, packed as they are in memory. They are unpacked only when they are used, so the
// thread does not wait for a load before then.
template <class T>
struct Run {
  static constexpr u32 size = sizeof(T);
  u32 words[2 * size] = {};

  __device__ __forceinline__ T operator[](u32 element) const {
    if constexpr (size == 8) {
      return bits_as<T>(words[2 * element] | u64(words[2 * element + 1]) << 32);
    } else {
      return bits_as<T>(words[element * size / 4] >> element * size % 4 * 8);
    }
  }

  // Each element may be set only once, since this ORs its bits in.
  __device__ __forceinline__ void set(u32 element, T value) {
    words[element * size / 4] |= bits_as<u32>(value) << element * size % 4 * 8;
    if constexpr (size == 8) words[2 * element + 1] = u32(bits_as<u64>(value) >> 32);
  }
};

// Whether these addresses are aligned for 16-byte accesses, or for 8-byte ones if an element is one
// byte.
template <class... T>
__device__ __forceinline__ bool is_aligned(const T*... addresses) {
  return (0 | ... | (u32(u64(addresses)) % (sizeof(T) == 1 ? 8 : 16))) == 0;
}
