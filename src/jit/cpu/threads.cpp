#include "jit/cpu/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>
#include <thread>

#include "jit/process/fork_gate.hpp"
#include "jit/tensor/shapes.hpp"

// Declared here, since one compiler's tools often cannot read another's <omp.h>.
extern "C" int omp_in_parallel();

namespace dropjit::jit::cpu {
namespace {

namespace fs = std::filesystem;

/// The team size that a `TeamScope` has set on this thread, or 0.
thread_local int host_team = 0;

/// The number that `stream` holds next, or 0 if it holds "max" or nothing.
std::int64_t next_number(std::istream& stream) {
  std::string word;
  stream >> word;
  return std::strtoll(word.c_str(), nullptr, 10);
}

std::int64_t limited(std::int64_t cores, std::int64_t quota, std::int64_t period) {
  return quota > 0 && period > 0 ? std::min(cores, divide_up(quota, period)) : cores;
}

/// `cores`, or fewer if this process's cgroup or one above it has a CPU quota.
std::int64_t within_quota(std::int64_t cores) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find("cpu,") == std::string::npos &&
        line.find("cpu:") == std::string::npos) {
      continue;
    }
    const fs::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    const fs::path own = line.substr(line.find(':', line.find(':') + 1) + 1);
    for (fs::path group = own.relative_path();; group = group.parent_path()) {
      std::ifstream quota(root / group / (unified ? "cpu.max" : "cpu.cfs_quota_us"));
      std::ifstream period(root / group / "cpu.cfs_period_us");
      const std::int64_t share = next_number(quota);
      cores = limited(cores, share, next_number(unified ? quota : period));
      if (group.empty()) break;
    }
  }
  return cores;
}

/// Whether this process was forked and has not called `exec`. This asks Linux, because the fork may
/// have happened before the library was loaded, and have lost OpenMP threads that the host started.
bool forked_without_exec() {
  std::ifstream file("/proc/self/stat");
  std::string line;
  std::getline(file, line, '\0');
  // The flags are the seventh field after the program's name, which may hold any character.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::int64_t flags = 0;
  for (int field = 0; field < 7; ++field) flags = next_number(fields);
  constexpr std::int64_t pf_forknoexec = 0x40;
  return (flags & pf_forknoexec) != 0;
}

}  // namespace

int available_cores() {
  cpu_set_t allowed;
  const std::int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                                 ? CPU_COUNT(&allowed)
                                 : static_cast<std::int64_t>(std::thread::hardware_concurrency());
  return static_cast<int>(std::max<std::int64_t>(within_quota(cores), 1));
}

int openmp_threads(std::optional<int> asked) {
  constexpr int most_per_core = 4;
  const int cores = available_cores();
  return std::min(asked.value_or(cores), most_per_core * cores);
}

ParallelFor openmp_parallel_for(int threads) {
  const int most = openmp_threads(std::numeric_limits<int>::max());
  const bool forked = forked_without_exec();
  return [threads, most, forked](int count, const std::function<void(int)>& task) {
    const int team = host_team != 0 ? std::min(host_team, most) : threads;
    if (team == 1 || forked || DelayFork::in_child() || omp_in_parallel() != 0) {
      for (int index = 0; index < count; ++index) task(index);
      return;
    }
    // Always ask for the whole team, even for fewer tasks. libgomp ends the threads that a smaller
    // team leaves out, and allocates whenever the team's size changes.
#pragma omp parallel for num_threads(team) schedule(static, 1)
    for (int index = 0; index < count; ++index) task(index);
  };
}

TeamScope::TeamScope(int size) : previous_(host_team) { host_team = size; }

TeamScope::~TeamScope() { host_team = previous_; }

}  // namespace dropjit::jit::cpu
