#pragma once

#include "jit/plan/fusion.hpp"

namespace dropjit::jit {

/// Lowers a fusion to the kernel IR, and fills in what `step` needs to launch it.
Kernel lower(const Graph& graph, const Fusion& fusion, const PlanRequest& request,
             const Printer& printer, Step& step);

}  // namespace dropjit::jit
