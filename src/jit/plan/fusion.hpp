#pragma once

// A kernel's part of the graph, with every view folded away. What is left is pointwise work and
// row reductions over one domain, between accesses that are affine in it.

#include <optional>
#include <vector>

#include "jit/plan/index_map.hpp"
#include "jit/plan/schedule.hpp"

namespace dropjit::jit {

/// Something that moves with the kernel's indices: an address, or the value of an iota.
struct Access {
  enum class Kind : std::uint8_t {
    load,
    store,
    row_store,  ///< One value for each row.
    partials,   ///< One for each block along the reduced axis, whose stride here counts blocks.
    iota,
  };

  Kind kind = Kind::load;
  Affine offset;
  Location location{};  ///< Unless it is an iota.
};

/// One node, at one index.
struct Term {
  NodeId node = 0;
  std::vector<std::size_t> operands{};  ///< Other terms.
  std::optional<std::size_t> access{};  ///< If it is loaded, or is an iota.
};

struct Result {
  std::size_t term = 0;
  std::size_t access = 0;
  const Primitive* reduction = nullptr;  ///< Of partials.
};

struct Fusion {
  Domain domain;
  std::vector<Term> terms;  ///< Operands come first.
  std::vector<Access> accesses;
  std::vector<Result> results;
  std::vector<bool> varies_key;  ///< For each axis, whether some key changes along it.
  Size size;
};

/// If it `may_stop`, it does so once the size no longer fits, and the fusion is of no use.
Fusion fuse(const Graph& graph, const Group& group, const Schedule& schedule,
            const PlanRequest& request, Sizes& sizes, bool may_stop);

}  // namespace dropjit::jit
