// The 32-bit number that an element of a Philox block compares with the threshold. An even element
// draws a word, and the odd element after it draws the same word with its halves swapped.
__device__ __forceinline__ u32 draw_of(Pair block, u32 element) {
  const u32 word = u32((element < 4 ? block.first : block.second) >> element / 2 % 2 * 32);
  return element % 2 == 0 ? word : __byte_perm(word, 0, 0x1032);
}

// Which of the eight elements of one Philox block are kept, lowest bit first.
__device__ __forceinline__ u32 keep_block(u64 seed, u64 counter, u64 threshold) {
  const Pair block = philox(seed, counter, 1);
  const bool keeps_some = threshold >> 32 == 0;
  u32 kept = 0;
#pragma unroll
  for (u32 element = 0; element < 8; ++element) {
    kept |= u32((draw_of(block, element) >= u32(threshold)) & keeps_some) << element;
  }
  return kept;
}
