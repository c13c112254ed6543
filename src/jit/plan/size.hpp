#pragma once

// How large a kernel would be, estimated before it is lowered.

#include <cstddef>
#include <map>
#include <tuple>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// Up to this many instructions, compile time is proportional to a kernel's size. At the limit,
/// LLVM takes about half a second.
inline constexpr std::size_t max_instructions = 8192;

/// The size of a kernel or of a part of one. It leaves out the tile arithmetic that every kernel
/// has.
struct Size {
  std::size_t instructions = 0;
  std::size_t words = 0;  ///< An upper bound on the launch words.

  /// Whether one kernel may be this large.
  bool fits() const {
    constexpr std::size_t tile_words = 8 + max_rank;
    return instructions <= max_instructions && words + tile_words <= max_words;
  }

  Size& operator+=(Size other) { return *this = *this + other; }
  Size& operator-=(Size other) {
    return *this = {instructions - other.instructions, words - other.words};
  }
  friend Size operator+(Size a, Size b) {
    return {a.instructions + b.instructions, a.words + b.words};
  }
};

/// Estimates the sizes of the nodes and accesses in one graph's kernels.
class Sizes {
 public:
  Sizes(const Graph& graph, bool generic) : graph_(graph), generic_(generic) {}

  /// The size of a load or a store in a kernel of `rank` axes. A load of an unfinished reduction
  /// combines `copies` accumulators for each element.
  Size of_access(std::size_t rank, std::int64_t copies = 1) const;
  /// The size of computing a node from its operands, in a kernel of `rank` axes.
  Size of_node(NodeId id, std::size_t rank);

 private:
  std::size_t body_instructions(const Node& node);

  const Graph& graph_;
  bool generic_;
  /// Caches `body_instructions` by primitive, and by the dtypes of the result and first operand.
  std::map<std::tuple<const Primitive*, DType, DType>, std::size_t> bodies_;
};

}  // namespace dropjit::jit
