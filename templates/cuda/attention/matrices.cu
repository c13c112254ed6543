// One head of an operand or a result, in global memory. It is `plain` if it holds `Element`s.
template <class Stored, auto convert, bool plain>
struct Matrix {
  static constexpr bool is_there = true, is_plain = plain;
  Stored* data;
  i64 row_stride, column_stride;

  __device__ __forceinline__ Stored* address(i64 row, i64 column) const {
    return data + row * row_stride + column * column_stride;
  }
  __device__ __forceinline__ Real get(i64 row, i64 column) const { return convert(*address(row, column)); }
  __device__ __forceinline__ void set(i64 row, i64 column, Real x) const { *address(row, column) = convert(x); }

  // Sets two neighbouring elements with one store. Returns false if the layout does not allow that.
  __device__ __forceinline__ bool set_two(i64 row, i64 column, Real x, Real y) const {
    struct alignas(2 * sizeof(Stored)) Two { Stored x, y; };
    if (column_stride != 1 || row_stride % 2 != 0 || u64(data) % sizeof(Two) != 0) return false;
    *reinterpret_cast<Two*>(address(row, column)) = {convert(x), convert(y)};
    return true;
  }
};

// Stands in for a `Matrix` if a mask is not given, or a result is not wanted.
struct Nothing {
  static constexpr bool is_there = false;
  __device__ __forceinline__ Real get(i64, i64) const { return 0; }
  __device__ __forceinline__ void set(i64, i64, Real) const {}
  __device__ __forceinline__ bool set_two(i64, i64, Real, Real) const { return true; }
};

// `height` consecutive rows of a matrix in shared memory, padded with zeros past the matrix's ends.
// Rows of more than `depth` elements are loaded in chunks, each by a call of `show`.
template <u32 height, u32 size, class Source>
struct Panel {
  static constexpr u32 chunks = (size + depth - 1) / depth;
  static constexpr u32 width = chunks > 1 ? depth : (size + 15) / 16 * 16;
  Element* data;
  Source source;
  i64 length;  // The number of rows in the matrix.
  i64 first = 0;

  // Moves the panel to start at `row`. Call `meet` before reading it.
  __device__ __forceinline__ void move_to(i64 row) {
    first = row;
    if constexpr (chunks == 1) fetch(0);
  }

  __device__ __forceinline__ void show(u32 chunk) const {
    if constexpr (chunks > 1) {
      __syncthreads();
      fetch(chunk * depth);
      wait_for_copies();
      __syncthreads();
    }
  }

  __device__ __forceinline__ void fetch(u32 from) const {
    constexpr u32 piece = 16 / sizeof(Element), pieces = width / piece;
    const u32 present = length - first < height ? u32(length - first) : height;
    const bool aligned = is_aligned(source.data, source.address(length > 1, 0));
    if (Source::is_plain && size % piece == 0 && source.column_stride == 1 && aligned) {
#pragma unroll
      for (u32 turn = 0; turn * threads < height * pieces; ++turn) {
        const u32 i = turn * threads + threadIdx.x % threads, row = i / pieces, column = i % pieces * piece;
        const bool inside = row < present && from + column < size;
        const auto* const origin = source.address(first, 0) + from;
        if (row < height) {
          copy_async(data + row * pitch + column,
                     origin + (inside ? row * source.row_stride + column : 0), inside);
        }
      }
      return;
    }
#pragma unroll 1
    for (u32 i = threadIdx.x; i < height * width; i += threads) {
      const u32 row = i / width, column = i % width;
      const bool inside = row < present && from + column < size;
      data[row * pitch + column] = to_element(inside ? source.get(first + row, from + column) : 0);
    }
  }
};

// Takes room for `count` of `T` from the start of `scratch`.
template <class T>
__device__ __forceinline__ T* take(u8*& scratch, u32 count) {
  scratch += count * sizeof(T);
  return reinterpret_cast<T*>(scratch) - count;
}

template <u32 height, u32 size, class Source>
__device__ __forceinline__ Panel<height, size, Source> panel(u8*& scratch, Source source, i64 length) {
  return {take<Element>(scratch, height * pitch), source, length};
}

// A barrier, after which every thread sees all the copies and writes to shared memory.
__device__ __forceinline__ void meet() {
  wait_for_copies();
  __syncthreads();
}

