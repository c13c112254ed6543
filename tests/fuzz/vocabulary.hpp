#pragma once

// The words of a program's text, in groups whose members can often stand for each other.

#include <span>
#include <string_view>

namespace dropjit::fuzz::words {

using Group = std::span<const std::string_view>;

inline constexpr std::string_view unary[] = {
    "negate", "abs",   "floor", "detach", "bitwise_not", "exp",     "expm1", "log",    "log1p",
    "sqrt",   "rsqrt", "sin",   "cos",    "tanh",        "sigmoid", "erf",   "stored", "save_key"};
inline constexpr std::string_view binary[] = {"add",        "subtract",   "multiply", "divide",
                                              "pow",        "minimum",    "maximum",  "bitwise_and",
                                              "bitwise_or", "bitwise_xor"};
inline constexpr std::string_view comparisons[] = {"less", "less_equal", "equal"};
inline constexpr std::string_view conversions[] = {"cast", "promote", "reshape", "broadcast_to"};
inline constexpr std::string_view reductions[] = {"sum", "max"};
inline constexpr std::string_view noise[] = {"uniform", "normal"};
inline constexpr std::string_view checks[] = {
    "probability", "eps", "fits_uint8", "fits_int8", "fits_int16", "fits_int32", "fits_int64"};
inline constexpr std::string_view dtypes[] = {"bool",  "uint8",   "int8",     "int16",   "int32",
                                              "int64", "float16", "bfloat16", "float32", "float64"};
inline constexpr std::string_view keys[] = {"key", "saved_key"};

inline constexpr Group groups[] = {unary, binary, comparisons, conversions, reductions,
                                   noise, checks, dtypes,      keys};

/// Around the sizes of vectors, blocks and tiles.
inline constexpr std::string_view small_numbers[] = {
    "0",  "1",  "1",  "2",  "3",  "4",  "5",   "7",   "8",   "9",    "15",   "16",
    "17", "31", "32", "33", "64", "65", "128", "129", "257", "1025", "4097", "16385"};
/// Around the limits of the types that hold numbers.
inline constexpr std::string_view extreme_numbers[] = {"-1",
                                                       "-2",
                                                       "65536",
                                                       "268435456",
                                                       "2147483647",
                                                       "2147483648",
                                                       "-2147483649",
                                                       "4294967296",
                                                       "1099511627776",
                                                       "72057594037927936",
                                                       "4611686018427387904",
                                                       "9223372036854775807",
                                                       "-9223372036854775807",
                                                       "-9223372036854775808",
                                                       "18446744073709551615",
                                                       "0.5",
                                                       "-0",
                                                       "1e300",
                                                       "5e-324",
                                                       "inf",
                                                       "nan",
                                                       "-nan"};

}  // namespace dropjit::fuzz::words
