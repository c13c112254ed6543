#pragma once

// The arrays of the reference implementation, and its rules of promotion and rounding. It uses
// nothing from the library except the names of the dtypes.

#include <dropjit/dtype.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

namespace reference {

using dropjit::DType;
using Shape = std::vector<std::int64_t>;

inline constexpr std::array number_dtypes = {
    DType::boolean, DType::uint8,   DType::int8,     DType::int16,   DType::int32,
    DType::int64,   DType::float16, DType::bfloat16, DType::float32, DType::float64};

bool is_float(DType dtype);
bool is_key(DType dtype);

/// The slack (see `Element`) of an element for which any result is accepted.
inline constexpr double unknown = std::numeric_limits<double>::infinity();
/// The slack that accepts both +0 and -0 for a zero.
inline constexpr double either_sign = std::numeric_limits<double>::denorm_min();

struct Element {
  double real = 0;           ///< A float, in the precision that it is computed in.
  std::int64_t integer = 0;  ///< An integer, a bool, or a key's seed.
  std::uint64_t offset = 0;  ///< A key's offset.
  /// The tolerance: how far a correct result may be from `real`. Sums and elementary functions
  /// introduce slack, and every operation propagates it. A slack of 0 demands the same bits.
  double slack = 0;
};

struct Array {
  DType dtype = DType::float32;
  Shape shape{};                    ///< For an array of keys, without the trailing axis of 2.
  std::vector<Element> elements{};  ///< Row-major.
  bool host = false;                ///< Whether it is a host scalar.
};
using Arrays = std::vector<Array>;

/// Thrown where an operation is not defined.
struct Refused {};
void require(bool defined);

std::int64_t count(const Shape& shape);
Shape row_major(const Shape& shape);
/// `start + index . strides` for each index of `shape`, in row-major order.
Shape offsets(const Shape& shape, const Shape& strides, std::int64_t start = 0);
/// Turns a negative axis, which counts from the end, into one that counts from the start.
std::size_t axis_of(std::int64_t axis, std::size_t rank);

Array broadcast(const Array& x, const Shape& shape);
Array permute(const Array& x, const Shape& order);
Array slice(const Array& x, std::size_t axis, std::int64_t index);

/// PyTorch's `result_type`.
DType result_type(const Arrays& operands);
/// The distance between neighbouring floats near `value`, in the precision `dtype` is computed in.
double ulp(DType dtype, double value);

using Elements = std::span<const Element>;

/// Applies `formula` to the broadcast operands. Each result is rounded, or wrapped if it is an
/// integer, to the type that `dtype` is computed in.
Array pointwise(DType dtype, const Arrays& operands,
                const std::function<Element(Elements)>& formula);

/// An implicit conversion. It leaves 16-bit floats in float32 precision.
Array promote(const Array& x, DType dtype);
/// An explicit conversion, which rounds to a 16-bit float's own precision.
Array cast(const Array& x, DType dtype);

/// Convert an array to the bits that its elements have in memory, and back.
std::vector<std::uint64_t> encode(const Array& x);
Array decode(DType dtype, const Shape& shape, const std::vector<std::uint64_t>& words);

std::string describe(const Shape& shape);
std::string describe(const Array& x);

inline constexpr const char* no_mismatch = "";
/// Describes the first place where `actual` differs from `expected` by more than the slack allows,
/// or returns `no_mismatch`.
std::string mismatch(const Arrays& expected, const Arrays& actual);

}  // namespace reference
