// Which of the eight elements of one block of the mask stream are kept, lowest bit first.
__device__ __forceinline__ u32 keep_block(u64 seed, u64 counter, u64 threshold) {
  const Pair block = philox(seed, counter, 1);
  u32 kept = 0;
#pragma unroll
  for (u32 element = 0; element < 8; ++element) {
    const u32 word = u32((element < 4 ? block.first : block.second) >> element / 2 % 2 * 32);
    const u32 draw = element % 2 == 0 ? word : word << 16 | word >> 16;
    kept |= u32(draw >= threshold) << element;
  }
  return kept;
}
