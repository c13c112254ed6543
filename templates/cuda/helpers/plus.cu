template <class T>
__device__ __forceinline__ T plus(T a, T b) { return T(u64(a) + u64(b)); }
__device__ __forceinline__ f32 plus(f32 a, f32 b) { return a + b; }
__device__ __forceinline__ f64 plus(f64 a, f64 b) { return a + b; }
