#pragma once

#include <dropjit/tensor.hpp>

namespace dropjit::jit {

enum class Overlap : std::uint8_t {
  none,
  same,     ///< Element for element, the same memory.
  partial,  ///< Any other overlap, or strides too tangled for a bounded search to rule one out.
};

/// How two tensors overlap in memory. Interleaved views that share no byte give `none`. This
/// allocates nothing.
Overlap overlap(const Tensor& a, const Tensor& b);

/// Whether two indices of the tensor may name one element.
bool overlaps_itself(const Tensor& tensor);

}  // namespace dropjit::jit
