#pragma once

// What a kernel's cache entry, and the comment that opens its text, say of it.

#include <string>
#include <vector>

#include "jit/emit/compiler.hpp"
#include "jit/graph/fingerprint.hpp"
#include "jit/graph/graph.hpp"
#include "jit/plan/request.hpp"

namespace dropjit::jit {

/// All but which kernel of the program it is.
Description describe(const Graph& graph, const PlanRequest& request);

/// The lines of that comment.
std::vector<std::string> heading(const Description& description);

/// Stands for those lines, without formatting them.
Fingerprint fingerprint_heading(const Graph& graph, const PlanRequest& request);

}  // namespace dropjit::jit
