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

/// Asks the job's primitive for its custom kernel, given where its operands and results lie.
CustomCall bind_custom(const Graph& graph, const CustomJob& job, const Homes& homes, bool generic,
                       const Printer& printer);

/// The step that launches the call's kernel. Everything that determines the kernel's text is added
/// to `hasher`.
Step outline(const CustomCall& call, Hasher& hasher);

}  // namespace dropjit::jit
