#pragma once

// The one table of dtypes. Register types, promotion and the hosts' type codes derive from it.

#include <dropjit/dtype.hpp>

#include <array>
#include <string_view>

namespace dropjit::jit {

struct DTypeFacts {
  DType dtype;
  std::string_view name;
  Encoding encoding;
  std::size_t bytes;
};

/// In the order of `DType`.
inline constexpr std::array<DTypeFacts, 12> all_dtypes = {{
    {DType::boolean, "bool", Encoding::boolean, 1},
    {DType::uint8, "uint8", Encoding::unsigned_integer, 1},
    {DType::int8, "int8", Encoding::signed_integer, 1},
    {DType::int16, "int16", Encoding::signed_integer, 2},
    {DType::int32, "int32", Encoding::signed_integer, 4},
    {DType::int64, "int64", Encoding::signed_integer, 8},
    {DType::float16, "float16", Encoding::ieee_float, 2},
    {DType::bfloat16, "bfloat16", Encoding::bfloat, 2},
    {DType::float32, "float32", Encoding::ieee_float, 4},
    {DType::float64, "float64", Encoding::ieee_float, 8},
    {DType::uint64, "uint64", Encoding::unsigned_integer, 8},
    {DType::saved_key, "saved_key", Encoding::unsigned_integer, 8},
}};

/// The table's row for `dtype`, which must be valid. The public functions check that first.
constexpr const DTypeFacts& facts_of(DType dtype) {
  return all_dtypes[static_cast<std::size_t>(dtype)];
}

constexpr bool is_key(DType dtype) { return dtype == DType::uint64 || dtype == DType::saved_key; }

constexpr bool is_floating(DType dtype) {
  const Encoding encoding = facts_of(dtype).encoding;
  return encoding == Encoding::ieee_float || encoding == Encoding::bfloat;
}

/// Whether `dtype` is a 16-bit float, which is computed in float32.
constexpr bool is_half(DType dtype) { return is_floating(dtype) && facts_of(dtype).bytes == 2; }

}  // namespace dropjit::jit
