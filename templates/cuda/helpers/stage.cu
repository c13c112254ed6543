// A shared-memory copy of a tile of a transposed tensor, whose elements are consecutive down the
// rows. Threads copy it in runs down the columns, and compute in runs along the rows. The padding
// spreads both kinds of access over the banks.
template <class T>
struct Stage {
  static constexpr u32 rows = 32, columns = 64, pitch = rows + (sizeof(T) < 4 ? 4 / sizeof(T) : 1);
  T elements[columns * pitch + 4 * (pitch - rows)];

  __device__ __forceinline__ T& at(u32 down, u32 across) {
    return elements[across * pitch + across / 32 * 4 * (pitch - rows) + down];
  }

  // Fills the stage from the tile that starts at `corner`, or with `out` writes the stage to that
  // tile.
  template <bool out, class Pointer, class Index>
  __device__ __forceinline__ void copy(Pointer corner, Index step, u32 height, u32 width) {
    const bool aligned = is_aligned(corner, corner + (width > 1 ? step : 0));
    const u32 threads = blockDim.x * blockDim.y;
    for (u32 i = threadIdx.y * blockDim.x + threadIdx.x; i < rows / 8 * width; i += threads) {
      const u32 down = i % (rows / 8) * 8, across = i / (rows / 8);
      if (down >= height) continue;
      const u32 count = height - down < 8 ? height - down : 8;
      const Pointer address = corner + step * Index(across) + down;
      Run<T> run;
      if constexpr (!out) run = load_run(address, count, aligned && count == 8);
#pragma unroll
      for (u32 element = 0; element < 8; ++element) {
        if constexpr (out) run.set(element, at(down + element, across));
        if constexpr (!out) at(down + element, across) = run[element];
      }
      if constexpr (out) store_run(address, count, aligned && count == 8, run);
    }
  }
};
