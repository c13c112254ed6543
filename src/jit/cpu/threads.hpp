#pragma once

#include <dropjit/runtime.hpp>

namespace dropjit::jit::cpu {

/// The cores that this process's affinity and its cgroup's quota let it use.
int available_cores();

/// Runs tasks on OpenMP's threads, which a host that also uses OpenMP shares with us. A forked
/// child has lost those threads, and there the tasks run one after another.
ParallelFor openmp_parallel_for();

}  // namespace dropjit::jit::cpu
