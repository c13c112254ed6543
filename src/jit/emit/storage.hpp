#pragma once

// How each dtype is held in a register and in memory.

#include <dropjit/dtype.hpp>

#include "jit/emit/builder.hpp"

namespace dropjit::jit {

/// The type that `dtype` is computed in.
Scalar compute_type(DType dtype);
/// The type of an element in memory, or of each of a key's two words.
Scalar storage_type(DType dtype);

/// Converts a loaded element from its storage type to its compute type.
Expr from_storage(Expr stored, DType dtype);
/// Converts a value to its storage type. This is where 16-bit floats are rounded.
Expr to_storage(Expr value, DType dtype);

}  // namespace dropjit::jit
