#pragma once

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
  boolean,
  uint8,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  uint64,     ///< Keys only: a tensor's last extent is 2, for the seed and the offset.
  saved_key,  ///< What `save_key` returns. Laid out as keys are.
};

/// The bytes that one element takes.
DROPJIT_API std::size_t size_of(DType dtype);

/// The dtype's name as PyTorch spells it, such as "float32" or "bool".
DROPJIT_API std::string to_string(DType dtype);

/// How the bits of an element are read. The numbers are DLPack's type codes.
enum class Encoding : std::uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  ieee_float = 2,
  bfloat = 4,
  boolean = 6,
};

/// The encoding of a dtype's elements. Keys are unsigned integers.
DROPJIT_API Encoding encoding_of(DType dtype);

/// The dtype whose elements have this encoding and take `bytes` each, if there is one.
DROPJIT_API std::optional<DType> find_dtype(Encoding encoding, std::size_t bytes);

/// The dtype that `to_string` calls `name`, if there is one.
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
