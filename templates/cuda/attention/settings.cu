using Real = ${real};        // The type of the scores and the sums.
using Element = ${element};  // The type of the matrices that are multiplied.
[[maybe_unused]] constexpr bool is_16_bit = sizeof(Element) == 2, is_bfloat16 = ${is_bfloat16};
constexpr u32 key_size = ${key_size}, value_size = ${value_size};
constexpr u32 threads = ${threads};
constexpr u32 rows = ${rows};  // The queries or keys that a block of threads keeps.
constexpr u32 columns = ${columns};  // The keys or queries that each iteration of its loop takes.
constexpr u32 depth = ${depth};  // The elements of a row that are in shared memory at a time.
constexpr u32 pitch = ${pitch};  // A row's padded length, which puts eight rows in different banks.
constexpr u32 span = ${span};  // The elements of each result that a block sums.

__device__ __forceinline__ Real hidden() { return Real(bits_as<f32>(0xFF800000u)); }  // Minus infinity.
__device__ __forceinline__ Real lowest() { return Real(sizeof(Real) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023); }

