#pragma once

// Decides which of the values that are ready together share a kernel.

#include <optional>
#include <vector>

#include "jit/emit/printer.hpp"
#include "jit/plan/plan.hpp"
#include "jit/plan/reductions.hpp"
#include "jit/plan/size.hpp"

namespace dropjit::jit {

/// The accumulators of an unfinished reduction, each a copy of the whole value.
struct Unfinished {
  std::int64_t count = 1;
  std::int64_t stride = 0;
  Op combine = Op::add;
};

/// A place in memory for each element of a value.
struct Location {
  Word address;
  DType dtype = DType::float32;  ///< As stored. In the workspace, 16-bit floats stay float32.
  Strides strides;               ///< For keys, with one more for the step between the two words.
  bool packed = false;           ///< Booleans as bits. The strides then count bits.
  std::optional<Unfinished> unfinished{};  ///< Whoever reads such a value finishes it.
};

/// The axes that a kernel is not free to arrange.
struct Domain {
  Shape shape;
  std::optional<std::size_t> reduced{};  ///< Reduced block by block.
  std::optional<std::size_t> row{};      ///< Row reductions run along it.
};

/// A value to compute and write.
struct Job {
  NodeId node = 0;
  Location destination;
  int level = 0;           ///< It runs after every job of a lower one.
  bool recompute = false;  ///< Computes `node` from its operands, although it has a home.
  std::optional<NodeId> reduction{};  ///< If set, what is written is this reduction of `node`.
  Size size{1, 1};                    ///< At least that of its store. `find_cuts` finds all of it.
};

/// The jobs of one kernel. Their nodes have its shape, or else one element for each of its rows.
struct Group {
  Domain domain;
  std::vector<Job> jobs{};
  Size size{};  ///< The sum of its jobs'.
};

/// The domain of a kernel that does only `job`.
Domain domain_of(const StagedGraph& staged, const Job& job);

/// The kernels in launch order. Without `fuse`, each has one job.
std::vector<Group> group_jobs(const StagedGraph& staged, std::vector<Job> jobs, bool fuse);

}  // namespace dropjit::jit
