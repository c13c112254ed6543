// The masks of up to four Philox blocks whose counters are `step` apart, with a byte for each
// block.
template <u32 count>
__device__ __forceinline__ u32 keep_blocks(u64 seed, u64 counter, u32 step, u64 threshold) {
  u32 kept = 0;
#pragma unroll
  for (u32 bit = 0; bit < 8 * count; bit += 8) {
    const Pair block = philox(seed, counter + bit / 8 * step, 1);
#pragma unroll
    for (u32 element = 0; element < 8; ++element) {
#ifdef __CUDA_ARCH__
      // This takes two instructions. The compiler would make four from the C++ below.
      asm("{ .reg .pred keeps; setp.ge.u32 keeps, %1, %2; @keeps or.b32 %0, %0, %3; }"
          : "+r"(kept) : "r"(draw_of(block, element)), "r"(u32(threshold)), "r"(1u << (bit + element)));
#else
      if (draw_of(block, element) >= u32(threshold)) kept |= 1u << (bit + element);
#endif
    }
  }
  return threshold >> 32 == 0 ? kept : 0;
}
