#pragma once

// Decides how each reduction is computed. A reduction along the last axis that feeds pointwise work
// is a row reduction: like that work, it is computed inside whichever kernel needs it. Any other
// reduction is cut into blocks. The blocks' results are reduced in the same way, with one launch
// for each round.

#include <optional>
#include <vector>

#include "jit/emit/printer.hpp"
#include "jit/graph/graph.hpp"
#include "jit/plan/reasons.hpp"
#include "jit/plan/request.hpp"

namespace dropjit::jit {

/// The most row reductions in one kernel. Each may take shared memory on a GPU.
inline constexpr std::size_t max_row_reductions = 16;

/// How a reduction along the one axis `dims[0]` is computed.
enum class Form : std::uint8_t {
  blocks,  ///< A kernel leaves a result for each block of terms.
  /// Like `blocks`, but the kernel works row by row, and may leave the blocks' accumulators
  /// unfinished.
  beside_rows,
  row,  ///< A row reduction, which is not stored.
};

inline Form form_of(const Node& node) { return static_cast<Form>(node.attributes.words[0]); }

/// The terms in a block of a reduction that is not a `row` one.
inline std::int64_t block_of(const Node& node) {
  return static_cast<std::int64_t>(node.attributes.words[1]);
}

inline bool is_row_reduction(const Node& node) {
  return node.family() == Family::reduce && form_of(node) == Form::row;
}

/// Whether a barrier is for a custom kernel. Such a kernel accepts any strides, but cannot read
/// packed bits or an unfinished reduction.
inline bool feeds_custom_kernel(const Node& barrier) { return barrier.attributes.words[0] != 0; }

/// The row reductions that a kernel must run to compute a value.
struct RowReductions {
  std::vector<NodeId> nodes{};  ///< Sorted.
  std::int64_t width = 0;
  /// The value's axis that runs along the reduced rows. If unset, the value has one element per
  /// row.
  std::optional<std::size_t> axis{};

  bool any() const { return !nodes.empty(); }
};

struct StagedGraph {
  Graph graph;
  std::vector<RowReductions> rows;  ///< The row reductions of each node.
  std::vector<Reason> reasons;      ///< Why each barrier, and each reduction in blocks, is stored.

  /// For a `beside_rows` reduction, the axis of its operand that the kernel's rows run along.
  std::size_t row_axis(const Node& reduction) const {
    const NodeId terms = reduction.operands[0];
    return rows[terms].axis.value_or(graph[terms].type.shape.size() - 1);
  }
};

/// Returns the live part of `graph`, with a `Form` chosen for each reduction. It adds a barrier
/// wherever a value's user cannot run along the value's rows, or is a custom kernel. Without
/// `request.fuse`, every reduction is in blocks. The choice of form never changes a result's bits.
StagedGraph stage(const Graph& graph, const PlanRequest& request, const Printer& printer);

/// The union of two sorted lists.
std::vector<NodeId> united(const std::vector<NodeId>& a, const std::vector<NodeId>& b);

}  // namespace dropjit::jit
