#pragma once

#include <dropjit/argument.hpp>

#include <optional>
#include <span>
#include <string_view>

namespace dropjit::jit {

/// Everything that a plan may depend on, besides the graph. The planner reads the tensors' layouts,
/// but not their data.
struct PlanRequest {
  std::string_view name;
  std::span<const Argument> arguments;
  std::span<const Tensor> outputs;  ///< Empty if the outputs will be allocated, in row-major order.
  /// For each argument, the output that is the same memory, if any.
  std::span<const std::optional<std::size_t>> overwritten_by;
  bool fuse = true;
  bool generic = false;  ///< Passes extents, strides and constants at launch.
};

}  // namespace dropjit::jit
