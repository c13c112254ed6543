${prelude}
// A team of threads takes a tile: x runs along its columns, eight to a thread, and y along its
// rows. A block holds one team for each z.
extern "C" __global__ void __launch_bounds__(max_threads) dropjit_kernel(
    ${parameters}
) {
  ${launch}

  const ${unsigned_index} team = ${unsigned_index}(blockIdx.x) * blockDim.z + threadIdx.z;
  const ${unsigned_index} teams = ${unsigned_index}(${tiles});
  ${skeleton}
}
