#pragma once

// Views cost nothing in a kernel: they fold into the index at which memory is read.

#include <optional>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

inline bool rearranges(const Node& node) {
  return node.family() == Family::view || node.family() == Family::reshape;
}

/// The map that takes each index of `shape` to itself.
IndexMap identity_map(const Shape& shape);

/// The map that applies `outer`, and then `inner`.
IndexMap compose(const IndexMap& outer, const IndexMap& inner);

/// The map from the indices of a view or a reshape to its operand's. A reshape that merges axes has
/// no such map, since finding the operand's index would need a division.
std::optional<IndexMap> operand_map(const Graph& graph, const Node& node);

/// An offset that is affine in a kernel's indices.
struct Affine {
  Strides strides;
  std::int64_t start = 0;

  friend bool operator==(const Affine&, const Affine&) = default;
};

/// The offset of the element at `index` in memory with `strides`.
Affine offset_of(const IndexMap& index, const Strides& strides);

}  // namespace dropjit::jit
