struct Pair {
  u64 first, second;
};

// Philox4x32-10.
__device__ __forceinline__ Pair philox(u64 seed, u64 counter, u32 domain) {
  u32 w0 = u32(counter), w1 = u32(counter >> 32), w2 = domain, w3 = 0;
  u32 k0 = u32(seed), k1 = u32(seed >> 32);
#pragma unroll
  for (u32 round = 0; round < 10; ++round) {
    const u32 even = w0, odd = w2;
    w0 = __umulhi(odd, 0xCD9E8D57u) ^ w1 ^ k0, w1 = odd * 0xCD9E8D57u;
    w2 = __umulhi(even, 0xD2511F53u) ^ w3 ^ k1, w3 = even * 0xD2511F53u;
    k0 += 0x9E3779B9u, k1 += 0xBB67AE85u;
  }
  return {w0 | u64(w1) << 32, w2 | u64(w3) << 32};
}
