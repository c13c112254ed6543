__device__ __forceinline__ u16 narrow_bfloat16(f32 value) {
#if __CUDA_ARCH__ >= 800
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
#else
  const u32 bits = bits_as<u32>(value);
  return value != value ? u16(0x7FFF) : u16((bits + 0x7FFFu + (bits >> 16 & 1)) >> 16);
#endif
}
