#pragma once

#include <dropjit/runtime.hpp>

namespace dropjit::jit::cpu {

/// The cores that this process's affinity and its cgroup's quota let it use.
int available_cores();

/// Runs tasks on `threads` of OpenMP's threads, which a host that also uses OpenMP shares with us.
/// They run one after another inside the host's own parallel region, and in a forked child, which
/// has lost those threads.
ParallelFor openmp_parallel_for(int threads);

/// While it lives, this thread's OpenMP tasks go to a team of `size`, whatever `threads` was.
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
