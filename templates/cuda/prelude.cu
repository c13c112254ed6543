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

[[maybe_unused]] constexpr u32 max_threads = ${max_threads};
[[maybe_unused]] constexpr u32 block_terms = ${block_terms};

${helpers}
