// A warp takes a block of 1,024 columns.
for (u32 block = threadIdx.x / 32; 1024 * block < width; block += blockDim.x / 32) {
  ${body}
}
