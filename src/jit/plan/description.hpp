#pragma once

// Describes a kernel, for its cache entry and for the comment at the top of its source.

#include <string>
#include <vector>

#include "jit/emit/compiler.hpp"
#include "jit/graph/fingerprint.hpp"
#include "jit/graph/graph.hpp"
#include "jit/plan/request.hpp"

namespace dropjit::jit {

/// Fills in every field but `kernel`, which differs between the kernels of one program.
Description describe(const Graph& graph, const PlanRequest& request);

/// The lines of the comment at the top of a kernel's source.
std::vector<std::string> heading(const Description& description);

/// A hash of the facts that `heading` shows, computed without formatting any text.
Fingerprint fingerprint_heading(const Graph& graph, const PlanRequest& request);

}  // namespace dropjit::jit
