#pragma once

#include <dropjit/runtime.hpp>

#include <optional>

namespace dropjit::jit::cpu {

/// The cores that this process's affinity and its cgroup's quota let it use.
int available_cores();

/// How many OpenMP threads to use: `asked`, or by default one for each available core. The limit is
/// four for each core, since OpenMP ends the process if it cannot start a thread.
int openmp_threads(std::optional<int> asked);

/// Runs tasks on `threads` OpenMP threads. If the host also uses OpenMP, the two share those
/// threads. The tasks run serially inside the host's own parallel region, and in a forked child,
/// which has lost the threads.
ParallelFor openmp_parallel_for(int threads);

/// While it lives, this thread's OpenMP tasks run on a team of `size` threads, instead of the
/// `threads` given to `openmp_parallel_for`. The limit of `openmp_threads` still applies.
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
