#pragma once

#include <dropjit/tensor.hpp>

namespace dropjit::jit {

enum class Overlap : std::uint8_t {
  none,
  same,     ///< Element for element, the same memory.
  partial,  ///< Anything else, and strides so tangled that a bounded search cannot tell.
};

/// How two tensors share memory. Interleaved views that share no byte do not. Allocates nothing.
Overlap overlap(const Tensor& a, const Tensor& b);

/// Whether two indices of the tensor may name one element.
bool overlaps_itself(const Tensor& tensor);

}  // namespace dropjit::jit
