#pragma once

// The first half of scheduling. It walks forward from the arguments, and decides which nodes are
// held in memory, and how early each node can be computed.

#include <vector>

#include "jit/emit/printer.hpp"
#include "jit/plan/location.hpp"
#include "jit/plan/request.hpp"
#include "jit/plan/seams.hpp"

namespace dropjit::jit {

/// Where a node's value is held, and when it is ready.
struct Residence {
  std::optional<NodeId> owner;  ///< The node that owns the memory of this node's home.
  Reason stored;  ///< Why a kernel must write it to the workspace. Empty if none must.
  int depth = 0;  ///< How many kernels must run in sequence before it can be computed.
  Seams seams;    ///< The seams of computing it. Reading it from a home has none.

  bool is_stored() const { return !stored.empty(); }
  int readable_at() const { return is_stored() ? depth + 1 : depth; }
};

struct FoundHomes {
  Homes homes;  ///< Homes in the workspace or in captured tensors have no address yet.
  std::vector<Residence> residences;
};

/// The nodes marked in `cut` get a home, whether or not they need one otherwise. With
/// `protect_inputs`, an argument that an output overwrites is copied to the workspace, and the copy
/// becomes its home.
FoundHomes find_homes(const StagedGraph& staged, const PlanRequest& request, const Printer& printer,
                      const std::vector<bool>& cut, bool protect_inputs);

}  // namespace dropjit::jit
