// The settings that all the queries of one head share.
template <class Mask>
struct Head {
  Mask mask;
  i64 queries, keys;
  i64 diagonal;  // Query `i` sees the keys up to `i + diagonal`.
  Real scale, gain;
  u64 seed, offset, threshold;
  u64 start, stream_stride;  // Its first score's place in the mask stream, and the row stride.

  // The end of the keys that the block of queries at `first_query` must read.
  __device__ __forceinline__ i64 end_of_keys(i64 first_query) const {
    const i64 seen = (first_query + rows + diagonal + rows - 1) / rows * rows;
    return seen < 0 ? 0 : seen < keys ? seen : keys;
  }
};
template <class Mask, class... Rest>
__device__ __forceinline__ Head<Mask> make_head(Mask mask, Rest... rest) { return {mask, rest...}; }

// A block of scores that starts at `first_query` and `first_key`. Its rows are keys if `by_keys`,
// and otherwise queries.
template <bool by_keys, class Mask>
struct Scores {
  static constexpr u32 queries = by_keys ? columns : rows, keys = by_keys ? rows : columns;
  const Head<Mask>& head;
  i64 first_query, first_key;
  u32* kept;  // The dropout mask in shared memory: a bit for each score, query by query.

  // Each thread draws some consecutive bits of the dropout mask. Call `meet` before reading them.
  __device__ __forceinline__ void draw() const {
    constexpr u32 bits = queries * keys / threads;
    const u64 position = head.start + u64(first_query + threadIdx.x / (keys / bits)) * head.stream_stride +
                         u64(first_key) + threadIdx.x % (keys / bits) * bits;
    u32 drawn = ~0u;
    if (head.threshold != 0) {
      const u64 counter = head.offset + position / 8;
      drawn = keep_blocks<bits / 8>(head.seed, counter, 1, head.threshold);
      const u32 skipped = u32(position % 8);
      const bool is_ragged = skipped != 0;
      if (is_ragged) {
        drawn = drawn >> skipped | keep_blocks<1>(head.seed, counter + bits / 8, 1, head.threshold) << (bits - skipped);
      }
    }
    if constexpr (bits == 32) kept[threadIdx.x] = drawn;
    if constexpr (bits == 16) reinterpret_cast<u16*>(kept)[threadIdx.x] = u16(drawn);
    if constexpr (bits == 8) reinterpret_cast<u8*>(kept)[threadIdx.x] = u8(drawn);
  }

  __device__ __forceinline__ bool keeps(u32 half, u32 group, u32 side) const {
    // The shift by the thread's own position is the same for many elements, so they share it. The
    // rest of the bit's index is a compile-time constant.
    if constexpr (by_keys) {
      return kept[column_of(group, side) * (keys / 32) + row_of(0) / 32] >> row_of(0) % 32 & 1u << 8 * half;
    } else {
      return kept[row_of(half) * (keys / 32) + group / 4] >> column_of(0, 0) & 1u << (group % 4 * 8 + side);
    }
  }

  // A product, not a select: a NaN must not vanish just because it was dropped.
  __device__ __forceinline__ void drop(Sums<columns>& x) const {
    x.for_each([&](Real& each, u32 half, u32 group, u32 side) { each *= keeps(half, group, side) ? Real(1) : 0; });
  }

  // The scores, with minus infinity for those that are hidden or lie past an end.
  template <class A, class B>
  __device__ __forceinline__ Sums<columns> of(const A& a, const B& b) const {
    const auto near = [](i64 x) { return i32(x < -256 ? -256 : x > 256 ? 256 : x); };
    const i32 queries_left = near(head.queries - first_query), keys_left = near(head.keys - first_key);
    const i32 diagonal = near(first_query + head.diagonal - first_key);
    Sums<columns> scores = multiply_rows(a, b);
    const auto query_of = [](u32 half, u32 group, u32 side) { return i32(by_keys ? column_of(group, side) : row_of(half)); };
    const auto key_of = [](u32 half, u32 group, u32 side) { return i32(by_keys ? row_of(half) : column_of(group, side)); };
    scores.for_each([&](Real& score, u32 half, u32 group, u32 side) {
      const i32 query = query_of(half, group, side), key = key_of(half, group, side);
      score *= head.scale;
      if (Mask::is_there && query < queries_left && key < keys_left) {
        score = masked(score, head.mask.get(first_query + query, first_key + key));
      }
    });
    const bool is_ragged = queries_left < i32(queries) || keys_left < i32(keys) || diagonal < i32(keys);
    if (is_ragged) {
      scores.for_each([&](Real& score, u32 half, u32 group, u32 side) {
        const i32 query = query_of(half, group, side), key = key_of(half, group, side);
        if (query >= queries_left || key >= keys_left || key - query > diagonal) score = hidden();
      });
    }
    return scores;
  }
};

// e^(score - peak). A weight that will be rounded to 16 bits can take the hardware's approximation.
__device__ __forceinline__ Real weight(Real score, Real peak) {
  return is_16_bit ? quick_exp2(f32(score - peak) * 1.44269504f) : exact_weight(score - peak);
}

// The softmax of a thread's two queries, over the keys so far.
struct Softmax {
  Real peaks[2] = {lowest(), lowest()};  // Finite, so that a hidden score has a weight of 0.
  Real totals[2] = {};  // The sums of the weights, over this thread's keys only.
  Real fades[2];        // The factors that rescale earlier weights to the latest peaks.

  // Adds a block of scores to the running softmax, and replaces each score by its weight.
  __device__ __forceinline__ void add(Sums<columns>& scores) {
    Real raised[2] = {peaks[0], peaks[1]};
    scores.for_each([&](Real& score, u32 half, u32, u32) { raised[half] = Maximum::of(raised[half], score); });
#pragma unroll
    for (u32 half = 0; half < 2; ++half) {
      raised[half] = of_quad<Maximum>(raised[half]);
      fades[half] = weight(peaks[half], raised[half]);
      peaks[half] = raised[half];
      totals[half] *= fades[half];
    }
    scores.for_each([&](Real& score, u32 half, u32, u32) { totals[half] += score = weight(score, peaks[half]); });
  }

  // One over the total of all weights, or 0 for a query that sees nothing.
  __device__ __forceinline__ Real share(u32 half) const { return reciprocal(of_quad<Add>(totals[half])); }
};

