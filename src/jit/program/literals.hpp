#pragma once

// The data in a program's text: scalars, keys and captured tensors. Each keeps its value exactly.

#include <string>
#include <string_view>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// A scalar, as the shortest decimal that gives its bits. `dtype` is float64, int64 or bool.
std::string write_scalar(DType dtype, std::uint64_t bits);
std::uint64_t read_scalar(DType dtype, std::string_view word);

/// The bytes of a host tensor's elements in row-major order, as two hexadecimal digits each.
std::string write_elements(const Tensor& tensor);
Tensor read_elements(const TensorType& type, std::string_view digits);

}  // namespace dropjit::jit
