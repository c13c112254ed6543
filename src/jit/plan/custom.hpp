#pragma once

// The step of a joint node: its primitive's custom kernel, bound to the plan's memory.

#include "jit/emit/printer.hpp"
#include "jit/graph/fingerprint.hpp"
#include "jit/plan/access.hpp"
#include "jit/plan/jobs.hpp"

namespace dropjit::jit {

struct CustomCall {
  NodeId node = 0;
  std::vector<NodeId> values;    ///< The operands, and then the results.
  std::vector<Access> accesses;  ///< One for each value, affine in its shape.
  FramedKernel framed;
};

/// Asks the primitive for its kernel.
CustomCall bind_custom(const Graph& graph, const CustomJob& job, const Homes& homes, bool generic,
                       const Printer& printer);

/// The step that launches that kernel. It adds to `hasher` all that decides the kernel.
Step outline(const CustomCall& call, Hasher& hasher);

}  // namespace dropjit::jit
