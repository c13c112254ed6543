#pragma once

#include <dropjit/argument.hpp>

#include <optional>
#include <span>
#include <string_view>

namespace dropjit::jit {

/// What a plan may depend on, besides the graph. Of tensors it reads only the layout.
struct PlanRequest {
  std::string_view name;
  std::span<const Argument> arguments;
  std::span<const Tensor> outputs;  ///< Empty if they will be new and row-major.
  /// For each argument, the output that is the same memory, if any.
  std::span<const std::optional<std::size_t>> overwritten_by;
  bool fuse = true;
  bool generic = false;  ///< Passes extents, strides and constants at launch.
};

}  // namespace dropjit::jit
