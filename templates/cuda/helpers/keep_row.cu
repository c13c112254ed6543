// The mask of all of a thread's runs, with a byte for each step, in a row that may start inside a
// Philox block. Each run then straddles two blocks: this thread draws the first, and the next lane
// draws the second.
template <u32 steps>
__device__ __forceinline__ u32 keep_row(u64 seed, u64 offset, u64 start, u64 threshold, u32 lanes,
                                        u32 width) {
  const u32 lane = threadIdx.x & (lanes - 1), skipped = u32(start % 8);
  const u64 counter = offset + start / 8 + lane;
  const u32 own = keep_blocks<steps>(seed, counter, lanes, threshold);
  u32 next = __shfl_sync(~0u, own, lane + 1, lanes);
  if (lane + 1 == lanes) {  // The last lane takes its second block from lane 0's next step.
    next >>= 8;
    if (skipped + width > 8 * lanes * steps) {
      next |= keep_block(seed, counter + lanes * (steps - 1) + 1, threshold) << 8 * (steps - 1);
    }
  }
  const u32 from_own = 0x01010101u * (0xFFu >> skipped);
  return (own >> skipped & from_own) | (next << (8 - skipped) & ~from_own);
}
