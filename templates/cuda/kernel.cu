${comment}

using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned int;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;
using f64 = double;

constexpr u32 max_threads = ${max_threads};
[[maybe_unused]] constexpr u32 block_terms = ${block_terms};

${helpers}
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
