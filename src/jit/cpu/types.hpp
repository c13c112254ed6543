#pragma once

// How LLVM spells types and constants.

#include <functional>
#include <string>

#include "jit/emit/kernel.hpp"

namespace dropjit::jit::cpu {

/// "float" for one lane, "<8 x float>" for eight.
std::string type_name(Scalar type, int lanes = 1);
/// A vector type even for one lane: "<1 x float>". A `pair` is a struct of two vectors of `u64`.
std::string vector_type(Scalar type, int lanes);
/// A type as it is spelled in an intrinsic's name: "f32", "v8f32".
std::string type_suffix(Scalar type, int lanes = 1);

/// The scalar constant that has these bits.
std::string literal(Scalar type, std::uint64_t bits);
/// The vector constant <0, 1, ...>.
std::string lane_numbers(Scalar type, int lanes);
/// The last operand of a `shufflevector` whose lane `i` comes from lane `source(i)`, with its type.
std::string shuffle_mask(int lanes, const std::function<int(int)>& source);

}  // namespace dropjit::jit::cpu
