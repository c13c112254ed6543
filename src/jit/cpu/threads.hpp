#pragma once

#include <dropjit/runtime.hpp>

#include <optional>

namespace dropjit::jit::cpu {

/// The cores that this process's affinity and its cgroup's quota let it use.
int available_cores();

/// How many of OpenMP's threads to use: as many as `asked`, but at most four for each available
/// core, since OpenMP ends the process if it cannot start one. By default, one for each.
int openmp_threads(std::optional<int> asked);

/// Runs tasks on `threads` of OpenMP's threads, which a host that also uses OpenMP shares with us.
/// They run one after another inside the host's own parallel region, and in a forked child, which
/// has lost those threads.
ParallelFor openmp_parallel_for(int threads);

/// While it lives, this thread's OpenMP tasks go to a team of `size`, whatever `threads` was.
/// That is held to the same limit.
class TeamScope {
 public:
  explicit TeamScope(int size);
  ~TeamScope();
  TeamScope(const TeamScope&) = delete;
  TeamScope& operator=(const TeamScope&) = delete;

 private:
  int previous_;
};

}  // namespace dropjit::jit::cpu
