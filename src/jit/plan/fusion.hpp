#pragma once

// A kernel's part of the graph, with every view folded away. What is left is pointwise work and
// row reductions over one domain, between accesses that are affine in it.

#include <optional>
#include <vector>

#include "jit/plan/access.hpp"
#include "jit/plan/request.hpp"
#include "jit/plan/sites.hpp"

namespace dropjit::jit {

/// One node, at one index.
struct FusedNode {
  NodeId node = 0;
  std::vector<std::size_t> operands{};  ///< Other fused nodes.
  std::optional<std::size_t> access{};  ///< If it is loaded, or is an iota.
};

struct FusedStore {
  std::size_t fused = 0;  ///< The node that it writes.
  std::size_t access = 0;
  const Primitive* reduction = nullptr;  ///< Of partials.
};

struct Fusion {
  Domain domain;
  std::vector<FusedNode> nodes;  ///< Operands come first.
  std::vector<Access> accesses;
  std::vector<FusedStore> stores;
  std::vector<bool> varies_key;  ///< For each axis, whether some key changes along it.
  bool draws_numbers = false;    ///< Whether it draws anything but masks.
  Size size;
  Reason apart;  ///< As in `JobGroup`.
};

/// If it `may_stop`, it does so once the size no longer fits, and the fusion is of no use.
Fusion fuse(const Graph& graph, const JobGroup& group, const Homes& homes,
            const PlanRequest& request, Sizes& sizes, bool may_stop);

}  // namespace dropjit::jit
