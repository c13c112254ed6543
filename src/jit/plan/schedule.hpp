#pragma once

// Decides which values are held in memory, and which are computed together.

#include <optional>
#include <vector>

#include "jit/plan/planner.hpp"

namespace dropjit::jit {

/// A place in memory for each element of a value.
struct Location {
  Word address;
  DType dtype = DType::float32;  ///< As stored. In the workspace, 16-bit floats stay float32.
  Strides strides;               ///< For keys, with one more for the step between the two words.
  bool packed = false;           ///< Booleans as bits. The strides then count bits.
};

/// A value to compute and write.
struct Job {
  NodeId node = 0;
  Location destination;
  std::optional<std::size_t> sum_axis{};  ///< If set, `node` is summed along it, block by block.
  bool recompute = false;  ///< Computes `node` from its operands, although it has a home.
};

/// The jobs of one kernel. Their nodes all have the shape `domain`.
struct Group {
  Shape domain;
  std::optional<std::size_t> sum_axis;
  std::vector<Job> jobs;
};

struct Schedule {
  std::vector<Group> groups;  ///< In launch order.
  /// For each node, where to read it. A node with no home is recomputed wherever it is used.
  std::vector<std::optional<Location>> homes;
  std::vector<Tensor> captured;
  std::size_t workspace_bytes = 0;
};

/// `graph` has had its long sums split. With `protect_inputs`, every argument that an output
/// overwrites is first copied to the workspace.
Schedule make_schedule(const Graph& graph, const PlanRequest& request, bool protect_inputs);

/// `graph`, with each sum of more than `sum_block` terms replaced by sums of partial sums.
Graph split_long_sums(const Graph& graph);

}  // namespace dropjit::jit
