${before}
#pragma unroll
for (u32 lane = 0; lane < 8; ++lane) {
  ${each}
}
${after}
