#pragma once

// A kernel's part of the graph, with every view folded away. What is left is pointwise work over
// one domain, between accesses that are affine in it.

#include <optional>
#include <vector>

#include "jit/plan/index_map.hpp"
#include "jit/plan/schedule.hpp"

namespace dropjit::jit {

/// Something that moves with the kernel's indices: an address, or the value of an iota.
struct Access {
  enum class Kind : std::uint8_t { load, store, total, iota };

  Kind kind = Kind::load;
  Affine offset;        ///< For a total, the stride along the summed axis counts blocks.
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
};

struct Fusion {
  Shape domain;
  std::optional<std::size_t> sum_axis;
  std::vector<Term> terms;  ///< Operands come first.
  std::vector<Access> accesses;
  std::vector<Result> results;
  std::vector<bool> varies_key;  ///< For each axis, whether some key changes along it.
};

Fusion fuse(const Graph& graph, const Group& group, const Schedule& schedule,
            const PlanRequest& request);

}  // namespace dropjit::jit
