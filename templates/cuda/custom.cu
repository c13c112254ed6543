${prelude}
${functions}
${skeleton}

// Each block runs one tile. `scratch` is the block's own shared memory.
extern "C" __global__ void __launch_bounds__(${threads}) dropjit_kernel(
    ${parameters}
) {
  extern __shared__ __align__(64) u8 scratch[];
  run_tile(blockIdx.x, scratch, ${arguments});
}
