#pragma once

// The kernel IR: what every rule lowers to, and what both printers read.
//
// A kernel runs over [batch..., rows, columns], cut into tiles. It is one straight list of pure,
// typed instructions and a list of stores. There is no control flow: each instruction has a rate,
// and the skeleton of a back end has a slot for each rate. Where a row's reductions feed its
// elements, the skeleton passes over that row several times: see passes.hpp.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dropjit::jit {

/// The type of a register. A 16-bit float is loaded and stored as a `u16`, and computed as an
/// `f32`.
enum class Scalar : std::uint8_t { boolean, u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, pair };

constexpr bool is_float(Scalar type) { return type == Scalar::f32 || type == Scalar::f64; }
constexpr bool is_signed(Scalar type) {
  return type == Scalar::i8 || type == Scalar::i16 || type == Scalar::i32 || type == Scalar::i64;
}
int bit_width(Scalar type);
/// As the enumerator is spelled.
std::string to_string(Scalar type);

/// How often a value changes. An instruction has the highest rate of its operands.
enum class Rate : std::uint8_t {
  launch,
  tile,  ///< A tile lies within one batch member, so a member's key is derived at this rate.
  row,
  element,  ///< Changes along the columns: a vector on the CPU, eight to a thread on the GPU.
  total,    ///< One value for each column, known once all the tile's rows have been seen.
};

/// Integers wrap around, and floats follow IEEE 754 with no contraction.
enum class Op : std::uint8_t {
  constant,  ///< The bits in `immediate`, zero-extended.
  word,      ///< The low bits of launch word `immediate`.
  operand,   ///< Operand `immediate` of a `ScalarFunction`. No fused kernel has one.
  tile,      ///< The number of the current tile.
  row,       ///< The current row, counted from the start of the axis and not of the tile.
  ramp,      ///< `(start, step)`: start + step * the current column, counted as for `row`.

  add,
  subtract,
  multiply,
  divide,     ///< Floats, or integers that are not negative.
  remainder,  ///< Integers that are not negative.
  maximum,    ///< NaN if either operand is NaN. Of +0 and -0, it may give either.
  fma,
  sqrt,
  /// `(x, n)`: x * 2^n for a whole n, rounded once. Only where `can_scale` allows it.
  scale,
  bit_and,  ///< `bit_and`, `bit_or` and `bit_xor` also take booleans.
  bit_or,
  bit_xor,
  shift_left,
  shift_right,  ///< Arithmetic for signed types.
  less,         ///< Comparisons with a NaN are false.
  less_equal,
  equal,
  select,

  /// As `static_cast`. It is never used to convert to boolean, nor to convert a float that is out
  /// of the integer type's range.
  convert,
  bitcast,
  widen_float16,    ///< `u16` to `f32`.
  narrow_float16,   ///< `f32` to `u16`, to nearest even.
  narrow_bfloat16,  ///< `f32` to the `u16` of a bfloat16, to nearest even.

  pair,    ///< Two `u64`. It holds a key's two words while lowering, and never reaches a printer.
  first,   ///< The first word of a pair.
  second,  ///< The second word of a pair.
  /// `(seed, counter)`: one Philox call in domain `immediate`. Its four 32-bit words w0 to w3 form
  /// the pair (w0 + 2^32 w1, w2 + 2^32 w3).
  philox,
  /// `(seed, offset, start, threshold)`, all `u64` and at most of row rate: whether the mask stream
  /// keeps element start + column. One Philox call serves eight elements. `threshold` may be 2^32.
  keep_run,
  /// `(seed, offset, start)`, as for `keep_run`: the `u32` that is word start + column of the
  /// stream in domain `immediate`. One Philox call serves four elements.
  word_run,
  /// `(seed, offset, start, step, threshold)`: whether the mask stream keeps element
  /// `start + step * column`. From row to row, `start` grows by 1 and the other operands do not
  /// change, so one Philox call serves eight rows. It appears only in a kernel that `draws_down`.
  keep_down,

  load,  ///< `(offset)`: that element of buffer `immediate`.
  /// `(offset)`, at most of row rate: bit number `column` of the bits that start at that byte of
  /// buffer `immediate`. The lowest bit of a byte comes first.
  load_bits,

  /// `(value, identity)`, combined by operation `immediate` along the tile's columns. Its rate is
  /// `row`, and it is known one pass later than `value`.
  reduce,
  total,  ///< Like `reduce`, but down the tile's rows, with a result for each column.
};

/// The properties of an instruction that depend only on its `Op`.
struct OpFacts {
  std::string_view name;
  std::size_t operands = 0;
  Rate rate = Rate::launch;  ///< The lowest rate that the instruction can have.
};

OpFacts facts_of(Op op);

/// The position of an instruction in its kernel.
using Ref = std::size_t;

struct Instruction {
  Op op = Op::constant;
  Scalar type = Scalar::i64;
  Rate rate = Rate::launch;
  std::vector<Ref> operands{};
  std::uint64_t immediate = 0;
  std::size_t pass = 0;  ///< How many passes over the row must end before it is known.
  int zero_bits = 0;     ///< An integer is known to be a multiple of 2 to this power.
  std::string name{};    ///< An identifier that says what the value means. Not unique.
};

/// Whether a `reduce` or a `total` takes the maximum.
inline bool is_maximum(const Instruction& reduction) {
  return static_cast<Op>(reduction.immediate) == Op::maximum;
}

/// Memory that a kernel reads or writes. Its alignment is unknown. An output may share its memory
/// with an input, so every load of an element must come before every store to that element.
struct Buffer {
  std::string name;  ///< A unique identifier.
  Scalar element = Scalar::f32;
  std::size_t word = 0;  ///< The launch word that holds its address.
};

/// Writes `value` for each element, or for each column if its rate is `total`.
struct Store {
  std::size_t buffer = 0;
  Ref offset = 0;  ///< A `ramp`. With any other offset, the value is written once for each row.
  Ref value = 0;
  /// Whether booleans are packed into bits, as `load_bits` reads them. `offset` is then the row's
  /// first byte. The spare bits of a row's last byte are written as 0.
  bool packed = false;
};

/// The axis that a kernel reduces along. A kernel that reduces its columns may have totals too.
enum class Reduced : std::uint8_t { none, rows, columns };

/// An axis is reduced in blocks of at most this many terms, whose results are reduced likewise.
inline constexpr std::int64_t block_terms = 1024;

/// Rows up to this length get code that is written for short rows, even in a generic kernel.
inline constexpr std::int64_t short_row = 256;

/// The most columns of a tile whose masks are drawn down its rows.
inline constexpr std::int64_t widest_drawn_down = 1024;

/// The most columns of a tile that transposes, unless it reduces them.
inline constexpr std::int64_t widest_transposed = 512;

/// The most columns that a tile can reduce.
inline constexpr std::int64_t widest_row = 256 * block_terms;

/// The order in which a block's terms are combined, along either axis. Term `i` goes to accumulator
/// `i % count`, and each accumulator combines its terms in order. Then the second half of the
/// accumulators is combined into the first half, repeatedly, until one is left.
struct Accumulators {
  std::int64_t count = 1;

  /// How many accumulators `terms` terms reach, rounded up to a power of two. The others would hold
  /// only the identity.
  std::int64_t used_by(std::int64_t terms) const;
};

/// Tiles start at multiples of this many columns.
inline constexpr std::int64_t column_granule = 64;

/// The most 64-bit words that a launch passes. CUDA allows 4 KB of parameters.
inline constexpr std::size_t max_words = 500;

/// The size of a tile.
struct Tile {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  bool is_staged = false;  ///< Whether transposed tensors go through a GPU's shared memory.
};

struct Kernel {
  std::vector<std::string> comment;  ///< Lines that say what the kernel is.
  std::vector<Buffer> buffers;
  std::vector<Instruction> instructions;  ///< Operands come before their users. None is dead.
  std::vector<Store> stores;
  std::size_t words = 0;  ///< How many launch words there are.
  Reduced reduced = Reduced::none;
  /// Whether each tile acts as one accumulator of a block's totals. Such a tile may have no rows.
  /// It combines its rows in order and stores each total unchanged, so the totals can be
  /// accumulated directly in the memory that they are stored to.
  bool tile_is_accumulator = false;
  /// Whether a mask's stream runs down the rows. If so, `widest` is at most `widest_drawn_down`.
  bool draws_down = false;
  bool is_staged = false;  ///< As in `Tile`.
  bool has_scale = false;  ///< Whether its target has an instruction for `scale`.

  Scalar index = Scalar::i64;  ///< The type of tile numbers, rows, columns and offsets.
  Ref tiles = 0;               ///< How many tiles there are.
  Ref row_begin = 0;           ///< The current tile's bounds.
  Ref row_end = 0;
  Ref column_begin = 0;
  Ref column_end = 0;
  std::optional<Tile> tile;  ///< The largest tile, unless that is known only at launch.
  std::int64_t widest = 0;   ///< The most columns that a tile can have, or 0 if no bound is known.

  const Instruction& operator[](Ref ref) const { return instructions[ref]; }
};

/// The instructions that `roots` depend on, including `roots`, in order. The walk stops at a
/// reduction: it includes the reduction, but does not follow its operands.
std::vector<Ref> slice(const Kernel& kernel, std::span<const Ref> roots);

/// The start of `ref` if it is a *run*: a ramp with a step of 1, so that consecutive columns give
/// consecutive elements.
std::optional<Ref> run_start(const Kernel& kernel, Ref ref);

/// How far the integer `ref` moves from one row to the next, if that is a known number.
std::optional<std::int64_t> row_step(const Kernel& kernel, Ref ref);

/// Whether `ref` is a run that serves only as the offset of loads and stores. A printer then needs
/// only its start, and not a vector of offsets.
bool is_only_an_address(const Kernel& kernel, Ref ref);

/// Whether every tile is known to have a multiple of `columns` columns, which is a power of two.
bool ends_on(const Kernel& kernel, std::int64_t columns);

/// Whether `ref` may be the first operand of a `scale`: a whole vector of float32.
bool can_scale(const Kernel& kernel, Ref ref);

/// Every instruction of one kind.
std::vector<Ref> all_of(const Kernel& kernel, Op op);

}  // namespace dropjit::jit
