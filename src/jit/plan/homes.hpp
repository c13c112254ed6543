#pragma once

// The first half of scheduling, from the arguments forward: which nodes are held in memory, and how
// early each can be computed.

#include <vector>

#include "jit/emit/printer.hpp"
#include "jit/plan/location.hpp"
#include "jit/plan/request.hpp"
#include "jit/plan/seams.hpp"

namespace dropjit::jit {

struct Residence {
  std::optional<NodeId> owner;  ///< The node whose memory this one's home is in.
  Reason stored;                ///< Set if its home is workspace that a kernel must fill.
  int depth = 0;                ///< How many kernels in a row must run before it can be computed.
  Seams seams;                  ///< Of computing it. Reading it from a home has none.

  bool is_stored() const { return !stored.empty(); }
  int readable_at() const { return is_stored() ? depth + 1 : depth; }
};

struct FoundHomes {
  Homes homes;  ///< Those in the workspace and in captured tensors have no address yet.
  std::vector<Residence> residences;
};

/// The nodes that are `cut` get a home, whether or not they need one otherwise. With
/// `protect_inputs`, an argument that an output overwrites has a copy of itself for its home.
FoundHomes find_homes(const StagedGraph& staged, const PlanRequest& request, const Printer& printer,
                      const std::vector<bool>& cut, bool protect_inputs);

}  // namespace dropjit::jit
