#pragma once

// How a kernel's indices reach the nodes that it computes and reads.

#include <optional>
#include <vector>

#include "jit/plan/index_map.hpp"
#include "jit/plan/jobs.hpp"

namespace dropjit::jit {

/// A node, and the element of it that a kernel needs at each of its own indices.
struct Site {
  NodeId node = 0;
  IndexMap index;
};

/// The site of a value that a kernel over `domain` writes.
Site result_site(const Graph& graph, const Domain& domain, NodeId node);

/// Moves `site` through views, to a node that is computed or has a home.
void skip_views(const Graph& graph, const Homes& homes, Site& site);

/// The index at which a node that is computed at `index` needs its operands.
IndexMap operand_index(const Node& node, const Domain& domain, IndexMap index);

}  // namespace dropjit::jit
