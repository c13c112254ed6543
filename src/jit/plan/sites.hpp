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

/// The site of the value that `job` writes, in a kernel over `domain`.
Site result_site(const Domain& domain, const Job& job);

/// Whether a kernel looks through the node to an operand, as it does for a view, a reshape or a
/// `cat` that has no home.
inline bool is_seen_through(const Graph& graph, const Homes& homes, NodeId id) {
  return !homes[id] && (rearranges(graph[id]) || graph[id].family() == Family::cat);
}

/// Moves `site` through views, reshapes and `cat`s, until it reaches a node that is computed or has
/// a home. No job crosses a seam, so the part of a `cat` that holds the site's first element holds
/// all its elements.
void skip_views(const Graph& graph, const Homes& homes, Site& site);

/// The index at which a node that is computed at `index` needs its operands.
IndexMap operand_index(const Node& node, const Domain& domain, IndexMap index);

}  // namespace dropjit::jit
