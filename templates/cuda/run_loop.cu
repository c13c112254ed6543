${before}
#pragma unroll
for (u32 element = 0; element < 8; ++element) {
  ${each}
}
${after}
