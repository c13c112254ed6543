// Eight random words of `domain`, from word `start` on. They lie in two Philox blocks if `aligned`,
// and otherwise in up to three.
template <bool aligned>
__device__ __forceinline__ Run<u32> word_run(u64 seed, u64 offset, u64 start, u32 domain) {
  const u32 skipped = aligned ? 0 : u32(start % 4);
  u32 words[12] = {};
#pragma unroll
  for (u32 block = 0; block < 3; ++block) {
    if (block == 2 && skipped == 0) break;
    const Pair drawn = philox(seed, offset + start / 4 + block, domain);
    words[4 * block] = u32(drawn.first), words[4 * block + 1] = u32(drawn.first >> 32);
    words[4 * block + 2] = u32(drawn.second), words[4 * block + 3] = u32(drawn.second >> 32);
  }
  // Choose with selects, because a variable index would move `words` out of the registers.
  Run<u32> run;
#pragma unroll
  for (u32 element = 0; element < 8; ++element) {
    const u32* from = words + element;
    run.set(element, skipped < 2 ? (skipped == 0 ? from[0] : from[1])
                                 : (skipped == 2 ? from[2] : from[3]));
  }
  return run;
}
