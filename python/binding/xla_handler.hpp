#pragma once

#include <dropjit/stats.hpp>

#include <vector>

#include "interpreter.hpp"

namespace dropjit::python::xla {

/// The counters of each runtime that has served XLA.
std::vector<Stats> runtime_stats();

void bind_handlers(nb::module_& module);

}  // namespace dropjit::python::xla
