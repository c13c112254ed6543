// A warp's 16 rows of scores, weights or results, in registers in the layout of the tensor cores'
// accumulators. From each group of eight columns, a thread has two neighbouring columns in two
// rows. So a quad, four consecutive threads, shares each row.
template <u32 width>
struct Sums {
  Real groups[width / 8][4] = {};

  // Calls `visit(x, half, group, side)` for each of this thread's elements. The element lies at
  // `row_of(half)` and `column_of(group, side)`.
  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
#pragma unroll
    for (u32 i = 0; i < width / 2; ++i) visit(groups[i / 4][i % 4], i % 4 / 2, i / 4, i % 2);
  }

  __device__ __forceinline__ Real& at(u32 half, u32 group, u32 side) { return groups[group][2 * half + side]; }
};

__device__ __forceinline__ u32 row_of(u32 half) { return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4 + 8 * half; }
__device__ __forceinline__ u32 column_of(u32 group, u32 side) { return 8 * group + threadIdx.x % 4 * 2 + side; }

template <class Combine>
__device__ __forceinline__ Real of_quad(Real x) {
  x = Combine::of(x, __shfl_xor_sync(~0u, x, 1));
  return Combine::of(x, __shfl_xor_sync(~0u, x, 2));
}

// Consecutive elements that are read from shared memory together.
template <u32 count>
struct alignas(count * sizeof(Element) < 16 ? count * sizeof(Element) : 16) Neighbours {
  Element elements[count];

  __device__ __forceinline__ static Neighbours at(const Element* first) {
    return *reinterpret_cast<const Neighbours*>(first);
  }
  __device__ __forceinline__ Real operator[](u32 i) const { return to_real(elements[i]); }
};

// This is a template so that the tensor cores' instruction is not compiled if the sums are `f64`.
template <class Sum>
__device__ __forceinline__ void add_product(Sum (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  if constexpr (sizeof(Sum) == 4) multiply_add<is_bfloat16>(sums, a, b0, b1);
}

// The dot product of each of the warp's rows of `a` with each row of `b`.
template <class A, class B>
__device__ __forceinline__ Sums<columns> multiply_rows(const A& a, const B& b) {
  Sums<columns> sums;
  for (u32 chunk = 0; chunk < A::chunks; ++chunk) {
    a.show(chunk);
    b.show(chunk);
    if constexpr (sizeof(*a.data) == 2 && has_tensor_cores) {
      const u32 lane = threadIdx.x % 32;
#pragma unroll
      for (u32 term = 0; term < A::width; term += 16) {
        u32 left[4], right[4];
        load_matrices<false>(left, a.data + (threadIdx.x / 32 * 16 + lane % 16) * pitch + term + lane / 16 * 8);
#pragma unroll
        for (u32 group = 0; group < columns / 8; group += 2) {
          load_matrices<false>(right, b.data + (8 * group + lane / 16 * 8 + lane % 8) * pitch + term + lane / 8 % 2 * 8);
          add_product(sums.groups[group], left, right[0], right[1]);
          add_product(sums.groups[group + 1], left, right[2], right[3]);
        }
      }
    } else {
#pragma unroll 1
      for (u32 term = 0; term < A::width; term += 4) {
        sums.for_each([&](Real& sum, u32 half, u32 group, u32 side) {
          const auto left = Neighbours<4>::at(a.data + row_of(half) * pitch + term);
          const auto right = Neighbours<4>::at(b.data + column_of(group, side) * pitch + term);
#pragma unroll
          for (u32 i = 0; i < 4; ++i) sum = add_term(sum, left[i], right[i]);
        });
      }
    }
  }
  return sums;
}

// Adds the rows of `b`, each times its weight, to `sums`. It takes only span `part` of each row.
template <class B>
__device__ __forceinline__ void add_weighted(Sums<span>& sums, Sums<columns>& weights, const B& b, u32 part) {
#pragma unroll
  for (u32 chunk = 0; chunk < span / depth; ++chunk) {
    if (part * (span / depth) + chunk >= B::chunks) break;
    b.show(part * (span / depth) + chunk);
    Real (*const groups)[4] = sums.groups + chunk * depth / 8;
#pragma unroll
    for (u32 sixteen = 0; sixteen < columns; sixteen += 16) {
      if constexpr (sizeof(*b.data) == 2 && has_tensor_cores) {
        u32 left[4], right[4];
#pragma unroll
        for (u32 i = 0; i < 4; ++i) {
          const Real* const two = &weights.at(i % 2, sixteen / 8 + i / 2, 0);
          left[i] = u32(to_element(two[0])) | u32(to_element(two[1])) << 16;
        }
#pragma unroll
        for (u32 group = 0; group < B::width / 8; group += 2) {
          load_matrices<true>(right, b.data + (sixteen + threadIdx.x % 16) * pitch + 8 * group + threadIdx.x % 32 / 16 * 8);
          add_product(groups[group], left, right[0], right[1]);
          add_product(groups[group + 1], left, right[2], right[3]);
        }
      } else {
#pragma unroll 1
        for (u32 holder = 0; holder < 4; ++holder) {  // The thread of the quad that has the weights.
#pragma unroll
          for (u32 i = 0; i < 4; ++i) {
            const u32 eight = sixteen + i / 2 * 8, side = i % 2;
            const Real upper = __shfl_sync(~0u, weights.at(0, eight / 8, side), holder, 4);
            const Real lower = __shfl_sync(~0u, weights.at(1, eight / 8, side), holder, 4);
#pragma unroll
            for (u32 group = 0; group < B::width / 8; ++group) {
              const auto two = Neighbours<2>::at(b.data + (eight + 2 * holder + side) * pitch + column_of(group, 0));
              Real (&own)[4] = groups[group];
              own[0] = add_term(own[0], upper, two[0]), own[1] = add_term(own[1], upper, two[1]);
              own[2] = add_term(own[2], lower, two[0]), own[3] = add_term(own[3], lower, two[1]);
            }
          }
        }
      }
    }
  }
}

// Writes `sums`, each row times its factor, to the rows of `result` from `first` on.
template <u32 size, class Result>
__device__ __forceinline__ void write_rows(const Result& result, i64 first, i64 length, u32 part,
                                           Sums<span>& sums, const Real (&factors)[2]) {
  sums.for_each([&](Real& x, u32 half, u32 group, u32 side) {
    const i64 row = first + row_of(half);
    const u32 column = part * span + column_of(group, 0);
    if (side == 1 || row >= length || column >= size) return;
    const Real left = x * factors[half], right = sums.at(half, group, 1) * factors[half];
    if (column + 1 < size && result.set_two(row, column, left, right)) return;
    result.set(row, column, left);
    if (column + 1 < size) result.set(row, column + 1, right);
  });
}

