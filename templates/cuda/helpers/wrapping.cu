// Integer arithmetic that wraps around, as only that of the wide unsigned types does by itself.
template <class T>
__device__ __forceinline__ T wrapping_add(T a, T b) { return T(u64(a) + u64(b)); }
template <class T>
__device__ __forceinline__ T wrapping_subtract(T a, T b) { return T(u64(a) - u64(b)); }
template <class T>
__device__ __forceinline__ T wrapping_multiply(T a, T b) { return T(u64(a) * u64(b)); }
