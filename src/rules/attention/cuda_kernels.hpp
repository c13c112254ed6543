#pragma once

// The kernel for each skeleton in templates/cuda/attention. The two backward kernels have the same
// operands and results as those in cpu_kernels.hpp, except that the kernel by keys gives its
// gradients for each head, and not for each group.

#include "rules/attention/call.hpp"

namespace dropjit::rules::sdpa {

/// The attributes for these kernels: those of `node`, with the dtype of q in the word that holds
/// `Settings::tangents`. A kernel cannot infer that dtype from q's buffer, since the workspace
/// holds a 16-bit value as float32.
inline jit::Attributes with_dtype(const jit::Node& node, DType of_q) {
  jit::Attributes attributes = node.attributes;
  attributes.words[1] = static_cast<std::uint64_t>(of_q);
  return attributes;
}

jit::CustomKernel forward_on_gpu(const jit::Node& node, const jit::CustomLayout& layout);
jit::CustomKernel by_queries_on_gpu(const jit::Node& node, const jit::CustomLayout& layout);
jit::CustomKernel by_keys_on_gpu(const jit::Node& node, const jit::CustomLayout& layout);

}  // namespace dropjit::rules::sdpa
