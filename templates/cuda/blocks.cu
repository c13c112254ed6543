// A warp takes a block of columns.
for (u32 block = threadIdx.x / 32; block_terms * block < width; block += blockDim.x / 32) {
  ${body}
}
