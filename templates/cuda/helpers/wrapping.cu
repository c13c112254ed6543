// Integer arithmetic that wraps around on overflow. C++ guarantees that only for `u32` and `u64`.
template <class T>
__device__ __forceinline__ T wrapping_add(T a, T b) { return T(u64(a) + u64(b)); }
template <class T>
__device__ __forceinline__ T wrapping_subtract(T a, T b) { return T(u64(a) - u64(b)); }
template <class T>
__device__ __forceinline__ T wrapping_multiply(T a, T b) { return T(u64(a) * u64(b)); }
