#pragma once

#include "jit/emit/printer.hpp"
#include "jit/graph/fingerprint.hpp"
#include "jit/plan/fusion.hpp"

namespace dropjit::jit {

/// Lowers a fusion to the kernel IR.
Kernel lower(const Graph& graph, const Fusion& fusion, const PlanRequest& request,
             const Printer& printer);

/// The step that launches the fusion's kernel. It lowers only the addresses and the launch words,
/// and adds everything that determines the kernel's text to `hasher`.
Step outline(const Graph& graph, const Fusion& fusion, const PlanRequest& request,
             const Printer& printer, Hasher& hasher);

}  // namespace dropjit::jit
