#pragma once

#include <dropjit/argument.hpp>

#include <optional>
#include <span>
#include <string>

#include "jit/graph/graph.hpp"
#include "jit/plan/plan.hpp"

namespace dropjit::jit {

/// What a plan may depend on, besides the graph. Of tensors it reads only the layout.
struct PlanRequest {
  std::string name;
  std::span<const Argument> arguments;
  std::span<const Tensor> outputs;  ///< Empty if they will be new and row-major.
  /// For each argument, the output that is the same memory, if any.
  std::span<const std::optional<std::size_t>> overwritten_by;
  bool fuse = true;
  bool generic = false;  ///< Passes extents, strides and constants at launch.
};

/// The dtype and shape of each of the graph's results.
std::vector<TensorType> result_types(const Graph& graph);

/// Fuses a traced function into kernels, and prints them.
Plan make_plan(const Graph& graph, const PlanRequest& request, const Printer& printer);

}  // namespace dropjit::jit
