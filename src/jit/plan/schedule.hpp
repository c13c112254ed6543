#pragma once

// Decides which values are held in memory, and when each is computed.

#include <variant>
#include <vector>

#include "jit/plan/demand.hpp"

namespace dropjit::jit {

struct Schedule {
  std::vector<std::variant<JobGroup, CustomJob>> kernels;  ///< In launch order.
  Memory memory;
};

/// Measures that most programs do not need. Each costs memory traffic.
struct Precautions {
  bool protect_inputs = false;  ///< First copies every argument that an output overwrites.
  bool cut = false;             ///< Stores values until every kernel fits: see cuts.hpp.
};

Schedule make_schedule(const StagedGraph& staged, const PlanRequest& request,
                       const Printer& printer, Precautions precautions);

}  // namespace dropjit::jit
