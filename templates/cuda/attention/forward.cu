${shared}
// A block takes 64 queries, and loops over the keys and values to compute one span of the results.
__device__ __forceinline__ void run_tile(i64 tile, u8* scratch, ${parameters}) {
  const u32 part = u32(tile) % ${parts};
  // Under a causal mask the last queries take longest, so they start first.
  const i64 first_query = (blocks - 1 - u32(tile) / ${parts} % u32(blocks)) * rows;
  const i64 index = u32(tile) / ${parts} / u32(blocks);
  const auto head = ${head};
  auto queries = panel<rows, key_size>(scratch, ${q}, L);
  auto keys = panel<columns, key_size>(scratch, ${k}, S);
  auto values = panel<columns, value_size>(scratch, ${v}, S);
  u32* const kept = take<u32>(scratch, rows * columns / 32);

  queries.move_to(first_query);
  Softmax softmax;
  Sums<span> sums;
  for (i32 first_key = 0, end = i32(head.end_of_keys(first_query)); first_key < end; first_key += columns) {
    const Scores<false, decltype(head.mask)> scores{head, first_query, first_key, kept};
    __syncthreads();
    keys.move_to(first_key);
    values.move_to(first_key);
    scores.draw();  // This overlaps with the asynchronous copies.
    meet();

    Sums<columns> weights = scores.of(queries, keys);
    softmax.add(weights);
    sums.for_each([&](Real& sum, u32 half, u32, u32) { sum *= softmax.fades[half]; });
    // A dropped weight that is NaN still reaches the result, through the softmax's total.
    weights.for_each([&](Real& each, u32 half, u32 group, u32 side) {
      if (!scores.keeps(half, group, side)) each = 0;
    });
    add_weighted(sums, weights, values, part);
  }
  wait_for_copies();
  write_rows<value_size>(${out}, first_query, L, part, sums,
                         {head.gain * softmax.share(0), head.gain * softmax.share(1)});
}
