#pragma once

// Decides how each reduction is computed. One along the last axis that feeds pointwise work is a
// row reduction: like that work, it is computed inside whichever kernel needs it. Any other is cut
// into blocks, with a launch for each level of them.

#include <optional>
#include <vector>

#include "jit/graph/graph.hpp"

namespace dropjit::jit {

/// The most row reductions in one kernel. Each may take shared memory on a GPU.
inline constexpr std::size_t max_row_reductions = 16;

/// How a reduction along the one axis `dims[0]` is computed.
enum class Form : std::uint8_t {
  blocks,       ///< A kernel leaves a result for each block of terms.
  beside_rows,  ///< The same, but the kernel works row by row, and may leave the blocks' virtual
                ///< accumulators.
  row,          ///< It is not stored.
};

inline Form form_of(const Node& node) { return static_cast<Form>(node.attributes.words[0]); }

inline bool is_row_reduction(const Node& node) {
  return node.family() == Family::reduce && form_of(node) == Form::row;
}

/// The row reductions that computing a value takes.
struct Rows {
  std::vector<NodeId> reductions{};  ///< Sorted.
  std::int64_t width = 0;
  /// The value's axis that runs along those rows. Without one, it has one element for each row.
  std::optional<std::size_t> axis{};

  bool any() const { return !reductions.empty(); }
};

struct StagedGraph {
  Graph graph;
  std::vector<Rows> rows;  ///< Of each node.
};

/// The live part of `graph`, with a form for each reduction, and a barrier wherever a value's user
/// cannot run along its rows. Without `fuse` there are only blocks. No form changes a bit.
StagedGraph stage_reductions(const Graph& graph, bool fuse);

/// The union of two sorted lists.
std::vector<NodeId> united(const std::vector<NodeId>& a, const std::vector<NodeId>& b);

}  // namespace dropjit::jit
