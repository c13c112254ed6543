// Combines a value from each of the `lanes` threads of a row, with shuffles at distances that
// double from `first` on.
template <class Combine, u32 first = 1, class T>
__device__ __forceinline__ T reduce_lanes(T partial, u32 lanes) {
#pragma unroll
  for (u32 distance = first; distance < 32; distance *= 2) {
    if (distance < lanes) partial = Combine::of(partial, T(__shfl_xor_sync(~0u, partial, distance)));
  }
  return partial;
}

// Combines a block of terms, given each thread's partial result for each step. Every thread gets
// the result. The pairwise order combines the lanes before the steps. So four neighbouring lanes
// first trade values until each holds one step, and the four steps then share their shuffles.
template <class Combine, u32 steps, class T>
__device__ __forceinline__ T reduce_along_x(const T (&partials)[steps], u32 lanes, T identity) {
  if (steps == 1 || lanes < 4) return reduce_lanes<Combine>(partials[0], lanes);
  const auto of_step = [&](u32 step) { return step < steps ? partials[step] : identity; };
  const auto trade = [](T low, T high, u32 distance) {
    const bool is_high = threadIdx.x & distance;
    return Combine::of(is_high ? high : low, T(__shfl_xor_sync(~0u, is_high ? low : high, distance)));
  };
  const T low = trade(of_step(0), of_step(1), 1);
  const T high = steps > 2 ? trade(of_step(2), of_step(3), 1) : identity;
  return reduce_lanes<Combine>(reduce_lanes<Combine, 4>(trade(low, high, 2), lanes), 4);
}
