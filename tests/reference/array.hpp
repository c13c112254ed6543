#pragma once

// The reference's arrays and its rules of promotion and rounding. It takes nothing from the library
// but the names of the dtypes.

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

/// The slack of an element about which nothing can be said.
inline constexpr double unknown = std::numeric_limits<double>::infinity();
/// The slack of a zero of either sign.
inline constexpr double either_sign = std::numeric_limits<double>::denorm_min();

struct Element {
  double real = 0;           ///< A float, in the precision that it is computed in.
  std::int64_t integer = 0;  ///< An integer, a bool, or a key's seed.
  std::uint64_t offset = 0;  ///< A key's offset.
  /// How far a right answer may be from `real`. Sums and elementary functions bring it in, and
  /// every operation carries it on. At 0, only the same bits are right.
  double slack = 0;
};

struct Array {
  DType dtype = DType::float32;
  Shape shape{};                    ///< For keys, without the trailing 2.
  std::vector<Element> elements{};  ///< Row-major.
  bool host = false;                ///< A host scalar.
};
using Arrays = std::vector<Array>;

/// Thrown where an operation is not defined.
struct Refused {};
void require(bool defined);

std::int64_t count(const Shape& shape);
Shape row_major(const Shape& shape);
/// `start + index . strides` for each index of `shape`, in row-major order.
Shape offsets(const Shape& shape, const Shape& strides, std::int64_t start = 0);
/// An axis that may count from the end, counted from the start.
std::size_t axis_of(std::int64_t axis, std::size_t rank);

Array broadcast(const Array& x, const Shape& shape);
Array permute(const Array& x, const Shape& order);
Array slice(const Array& x, std::size_t axis, std::int64_t index);

/// PyTorch's `result_type`.
DType result_type(const Arrays& operands);
/// The distance between neighbouring floats near `value`, in the precision `dtype` is computed in.
double ulp(DType dtype, double value);

using Elements = std::span<const Element>;

/// `formula` on the broadcast operands, rounded or wrapped to what `dtype` is computed in.
Array pointwise(DType dtype, const Arrays& operands,
                const std::function<Element(Elements)>& formula);

/// An implicit conversion: 16-bit floats stay in float32.
Array promote(const Array& x, DType dtype);
/// An explicit one, which rounds them.
Array cast(const Array& x, DType dtype);

/// The words that stand for the elements in memory, and back.
std::vector<std::uint64_t> encode(const Array& x);
Array decode(DType dtype, const Shape& shape, const std::vector<std::uint64_t>& words);

std::string describe(const Shape& shape);
std::string describe(const Array& x);

inline constexpr const char* no_mismatch = "";
/// The first way in which `actual` is not what `expected` allows, or `no_mismatch`.
std::string mismatch(const Arrays& expected, const Arrays& actual);

}  // namespace reference
