${shared}
// A block takes 64 queries, and computes one span of their gradients. It loops over the keys and
// values twice: once to find each query's softmax, and once to use it. A slope is the cotangent of
// a weight, without the gain, and a query's moment is the mean of its slopes under the softmax.
__device__ __forceinline__ void run_tile(i64 tile, u8* scratch, ${parameters}) {
  const u32 part = u32(tile) % ${parts};
  const i64 first_query = (blocks - 1 - u32(tile) / ${parts} % u32(blocks)) * rows;
  const i64 index = u32(tile) / ${parts} / u32(blocks);
  const auto head = ${head};
  auto queries = panel<rows, key_size>(scratch, ${q}, L);
  auto cotangents = panel<rows, value_size>(scratch, ${dout}, L);
  auto keys = panel<columns, key_size>(scratch, ${k}, S);
  auto values = panel<columns, value_size>(scratch, ${v}, S);
  u32* const kept = take<u32>(scratch, rows * columns / 32);
  const auto of_queries = ${dq};
  const auto of_mask = ${dmask};

  queries.move_to(first_query);
  cotangents.move_to(first_query);
  const i32 end = i32(head.end_of_keys(first_query));
  const auto find = [&](i32 first_key, Sums<columns>& weights, Sums<columns>& slopes) {
    const Scores<false, decltype(head.mask)> scores{head, first_query, first_key, kept};
    __syncthreads();
    keys.move_to(first_key);
    values.move_to(first_key);
    scores.draw();
    meet();
    weights = scores.of(queries, keys);
    slopes = multiply_rows(cotangents, values);
    scores.drop(slopes);
  };

  Softmax softmax;
  Sums<columns> weights, slopes;
  Real moments[2] = {}, shares[2];
  for (i32 first_key = 0; first_key < end; first_key += columns) {
    find(first_key, weights, slopes);
    softmax.add(weights);
    moments[0] *= softmax.fades[0], moments[1] *= softmax.fades[1];
    weights.for_each([&](Real& each, u32 half, u32 group, u32 side) {
      moments[half] = add_term(moments[half], each, slopes.at(half, group, side));
    });
  }
  wait_for_copies();
#pragma unroll
  for (u32 half = 0; half < 2; ++half) {
    shares[half] = softmax.share(half);
    moments[half] = of_quad<Add>(moments[half]) * shares[half];
    const i64 query = first_query + row_of(half);
    if (part > 0 || threadIdx.x % 4 > 0 || query >= L) continue;
    const auto state = ${states};
    state.set(0, query, softmax.peaks[half]), state.set(1, query, shares[half]), state.set(2, query, moments[half]);
  }
  if (!of_queries.is_there && !of_mask.is_there) return;

  const auto write_to_mask = [&](i32 first_key, Sums<columns>& gradients) {
    gradients.for_each([&](Real& each, u32 half, u32 group, u32 side) {
      const i64 query = first_query + row_of(half), key = first_key + column_of(group, side);
      if (part == 0 && query < L && key < S) of_mask.set(query, key, each * head.gain);
    });
  };
  Sums<span> sums;
  for (i32 first_key = 0; first_key < end; first_key += columns) {
    find(first_key, weights, slopes);
    weights.for_each([&](Real& each, u32 half, u32 group, u32 side) {
      each = weight(each, softmax.peaks[half]) * shares[half] * (slopes.at(half, group, side) - moments[half]);
    });
    write_to_mask(first_key, weights);
    if (of_queries.is_there) add_weighted(sums, weights, keys, part);
  }
  Sums<columns> zeros;
  for (i32 first_key = end; of_mask.is_there && first_key < S; first_key += columns) write_to_mask(first_key, zeros);
  const Real factor = head.gain * head.scale;
  write_rows<key_size>(of_queries, first_query, L, part, sums, {factor, factor});
}
