#pragma once

// A *fusion* is one kernel's part of the graph, with every view folded into the indices. It holds
// only pointwise work and row reductions over one domain, and accesses that are affine in that
// domain.

#include <optional>
#include <vector>

#include "jit/plan/access.hpp"
#include "jit/plan/request.hpp"
#include "jit/plan/sites.hpp"

namespace dropjit::jit {

/// A graph node at one index map. A node that is needed at two maps becomes two fused nodes.
struct FusedNode {
  NodeId node = 0;
  std::vector<std::size_t> operands{};  ///< Indices into `Fusion::nodes`.
  std::optional<std::size_t> access{};  ///< Set if the node is loaded, or is an iota.
};

struct FusedStore {
  std::size_t fused = 0;  ///< The fused node whose value is written.
  std::size_t access = 0;
  const Primitive* reduction = nullptr;  ///< The reduction, if the store is of partial results.
};

struct Fusion {
  Domain domain;
  std::vector<FusedNode> nodes;  ///< Operands come first.
  std::vector<Access> accesses;
  std::vector<FusedStore> stores;
  std::vector<bool> varies_key;  ///< For each axis, whether some key changes along it.
  bool draws_numbers = false;    ///< Whether it draws random numbers other than masks.
  Size size;
  Reason apart;  ///< As in `JobGroup`.
};

/// Fuses the jobs of `group`. With `may_stop`, it gives up as soon as the size exceeds a kernel's
/// limits. The fusion is then incomplete, and only its `size` may be used.
Fusion fuse(const Graph& graph, const JobGroup& group, const Homes& homes,
            const PlanRequest& request, Sizes& sizes, bool may_stop);

}  // namespace dropjit::jit
