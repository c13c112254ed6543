// The mask of `count` elements from `start` on, which may straddle two Philox blocks.
__device__ __forceinline__ u32 keep_run(u64 seed, u64 offset, u64 start, u64 threshold, u32 count) {
  const u32 skipped = u32(start % 8);
  u32 kept = keep_block(seed, offset + start / 8, threshold);
  if (skipped + count > 8) kept |= keep_block(seed, offset + start / 8 + 1, threshold) << 8;
  return kept >> skipped;
}
