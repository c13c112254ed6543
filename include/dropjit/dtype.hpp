#pragma once

/// @file
/// The types of a tensor's elements.

#include <dropjit/export.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace dropjit {

/// The type of a tensor's elements.
enum class DType : std::uint8_t {
  boolean,    ///< True or false, in one byte.
  uint8,      ///< An unsigned 8-bit integer.
  int8,       ///< A signed 8-bit integer.
  int16,      ///< A signed 16-bit integer.
  int32,      ///< A signed 32-bit integer.
  int64,      ///< A signed 64-bit integer.
  float16,    ///< IEEE 754 half precision.
  bfloat16,   ///< A 16-bit float with the exponent range of float32.
  float32,    ///< IEEE 754 single precision.
  float64,    ///< IEEE 754 double precision.
  uint64,     ///< For keys only. A tensor's last extent is 2, for the seed and the offset.
  saved_key,  ///< The dtype that `save_key` returns. It has the memory layout of keys.
};

/// The size of one element, in bytes.
DROPJIT_API std::size_t size_of(DType dtype);

/// The dtype's name as PyTorch spells it, such as "float32" or "bool".
DROPJIT_API std::string to_string(DType dtype);

/// How the bits of an element are interpreted. The values are DLPack's type codes.
enum class Encoding : std::uint8_t {
  signed_integer = 0,    ///< A two's complement integer.
  unsigned_integer = 1,  ///< An unsigned integer, or a word of a key.
  ieee_float = 2,        ///< An IEEE 754 binary float.
  bfloat = 4,            ///< The upper 16 bits of a float32.
  boolean = 6,           ///< True or false.
};

/// The encoding of a dtype's elements. Keys are unsigned integers.
DROPJIT_API Encoding encoding_of(DType dtype);

/// The dtype whose elements have this encoding and take `bytes` each, if there is one.
DROPJIT_API std::optional<DType> find_dtype(Encoding encoding, std::size_t bytes);

/// The dtype with this name, as `to_string` spells it, if there is one.
DROPJIT_API std::optional<DType> find_dtype(std::string_view name);

/// The dtype of a C++ arithmetic type.
template <class T>
  requires std::is_arithmetic_v<T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) <= 8, "dropjit has no dtype for long double");
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else if constexpr (std::is_unsigned_v<T>) {
    static_assert(sizeof(T) == 1 || sizeof(T) == 8, "dropjit has no uint16 or uint32");
    return sizeof(T) == 1 ? DType::uint8 : DType::uint64;
  } else if constexpr (sizeof(T) <= 2) {
    return sizeof(T) == 1 ? DType::int8 : DType::int16;
  } else {
    return sizeof(T) == 4 ? DType::int32 : DType::int64;
  }
}

}  // namespace dropjit
