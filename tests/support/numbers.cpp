#include "support/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace test {
namespace {

using dropjit::DType;

struct Format {
  int mantissa_bits;
  int bias;

  std::uint64_t infinity() const {
    return static_cast<std::uint64_t>(2 * bias + 1) << mantissa_bits;
  }
};

Format format_of(DType dtype) { return dtype == DType::float16 ? Format{10, 15} : Format{7, 127}; }

double decode_half(Format format, std::uint64_t bits) {
  const std::uint64_t magnitude = bits & 0x7fff;
  if (magnitude > format.infinity()) return std::numeric_limits<double>::quiet_NaN();
  const int exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const std::uint64_t one = std::uint64_t{1} << format.mantissa_bits;
  const auto units = static_cast<double>(magnitude % one + (exponent > 0 ? one : 0));
  const double value =
      magnitude == format.infinity()
          ? std::numeric_limits<double>::infinity()
          : std::ldexp(units, std::max(exponent, 1) - format.bias - format.mantissa_bits);
  return bits != magnitude ? -value : value;
}

std::uint64_t encode_half(Format format, double value) {
  if (std::isnan(value)) return 0x7fff;
  const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isinf(value)) return sign | format.infinity();
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  const double units = std::nearbyint(std::ldexp(std::abs(value), format.mantissa_bits - exponent));
  const std::uint64_t magnitude =
      (static_cast<std::uint64_t>(exponent + format.bias - 1) << format.mantissa_bits) +
      static_cast<std::uint64_t>(units);
  return sign | std::min(magnitude, format.infinity());
}

}  // namespace

double decode(DType dtype, std::uint64_t bits) {
  switch (dtype) {
    case DType::int8: return static_cast<std::int8_t>(bits);
    case DType::int16: return static_cast<std::int16_t>(bits);
    case DType::int32: return static_cast<std::int32_t>(bits);
    case DType::int64: return static_cast<double>(static_cast<std::int64_t>(bits));
    case DType::float16:
    case DType::bfloat16: return decode_half(format_of(dtype), bits);
    case DType::float32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case DType::float64: return std::bit_cast<double>(bits);
    default: return static_cast<double>(bits);
  }
}

std::uint64_t encode(DType dtype, double value) {
  switch (dtype) {
    case DType::boolean: return value != 0 ? 1 : 0;
    case DType::float16:
    case DType::bfloat16: return encode_half(format_of(dtype), value);
    case DType::float32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    case DType::float64: return std::bit_cast<std::uint64_t>(value);
    default:
      return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) &
             ~std::uint64_t{0} >> (64 - 8 * dropjit::size_of(dtype));
  }
}

}  // namespace test
