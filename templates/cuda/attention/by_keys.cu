${shared}
// A block takes 64 keys, and computes one span of their gradients from one head. It loops over that
// head's queries, and reads each query's softmax state, which the kernel by queries has saved.
__device__ __forceinline__ void run_tile(i64 tile, u8* scratch, ${parameters}) {
  const u32 part = u32(tile) % ${parts};
  const i64 first_key = u32(tile) / ${parts} % u32(blocks) * rows;
  const i64 index = u32(tile) / ${parts} / u32(blocks);
  const auto head = ${head};
  auto keys = panel<rows, key_size>(scratch, ${k}, S);
  auto values = panel<rows, value_size>(scratch, ${v}, S);
  auto queries = panel<columns, key_size>(scratch, ${q}, L);
  auto cotangents = panel<columns, value_size>(scratch, ${dout}, L);
  u32* const kept = take<u32>(scratch, rows * columns / 32);
  Real* const state = take<Real>(scratch, 3 * columns);  // The peaks, shares and moments.
  const auto found = ${states};
  const auto of_keys = ${dk};
  const auto of_values = ${dv};

  keys.move_to(first_key);
  values.move_to(first_key);
  Sums<span> key_sums, value_sums;
  const i64 unseen = first_key - head.diagonal;
  for (i64 first_query = unseen < 0 ? 0 : unseen / rows * rows; first_query < L; first_query += columns) {
    const Scores<true, decltype(head.mask)> scores{head, first_query, first_key, kept};
    __syncthreads();
    queries.move_to(first_query);
    cotangents.move_to(first_query);
#pragma unroll
    for (u32 turn = 0; turn * threads < 3 * columns; ++turn) {
      const u32 i = turn * threads + threadIdx.x;
      const i64 query = first_query + i % columns;
      if (i < 3 * columns) state[i] = query < L ? found.get(i / columns, query) : 0;
    }
    scores.draw();
    meet();

    Sums<columns> weights = scores.of(keys, queries);
    weights.for_each([&](Real& each, u32, u32 group, u32 side) {
      each = weight(each, state[column_of(group, side)]) * state[columns + column_of(group, side)];
    });
    if (of_values.is_there) {
      Sums<columns> dropped = weights;
      scores.drop(dropped);
      add_weighted(value_sums, dropped, cotangents, part);
    }
    if (of_keys.is_there) {
      Sums<columns> slopes = multiply_rows(values, cotangents);
      scores.drop(slopes);
      weights.for_each([&](Real& each, u32 half, u32 group, u32 side) {
        each *= slopes.at(half, group, side) - state[2 * columns + column_of(group, side)];
      });
      add_weighted(key_sums, weights, queries, part);
    }
  }
  wait_for_copies();
  // Apply the factors last, so that they cannot push 16-bit weights out of range.
  const Real factor = head.gain * head.scale;
  write_rows<key_size>(of_keys, first_key, S, part, key_sums, {factor, factor});
  write_rows<value_size>(of_values, first_key, S, part, value_sums, {head.gain, head.gain});
}
