#pragma once

// The instruction set levels that this build compiles for, and those that this machine runs.

#include <string>
#include <vector>

#include "support/tensors.hpp"

namespace test {

struct CpuLevel {
  std::string name;
  int machine;  ///< As an ELF header numbers it.
};

inline constexpr int x86_64 = 62;
inline constexpr int aarch64 = 183;
#if defined(__x86_64__)
inline constexpr int host_machine = x86_64;
#else
inline constexpr int host_machine = aarch64;
#endif

/// The lowest level that this machine runs. On x86-64 it has neither F16C nor FMA.
inline std::string baseline() { return host_machine == x86_64 ? "x86-64" : "aarch64"; }

inline std::vector<CpuLevel> compilable_levels() {
  std::vector<CpuLevel> levels = {
      {"x86-64", x86_64}, {"x86-64-v3", x86_64}, {"x86-64-v4", x86_64}, {"aarch64", aarch64}};
#ifndef DROPJIT_CROSS_TARGETS
  std::erase_if(levels, [](const CpuLevel& level) { return level.machine != host_machine; });
#endif
  return levels;
}

inline bool can_run(const CpuLevel& level) {
#if defined(__x86_64__)
  if (level.name == "x86-64-v3") return __builtin_cpu_supports("avx2");
  if (level.name == "x86-64-v4") return __builtin_cpu_supports("avx512bw");
#endif
  return level.machine == host_machine;
}

/// This machine's own level, and AVX2 if it has more: their kernels differ in many ways.
inline std::vector<dj::Runtime> runtimes_to_try() {
  std::vector<dj::Runtime> all = {runtime()};
  if (dj::Machine().cpu_features().find("+avx512bw") != std::string::npos) {
    all.emplace_back(dj::RuntimeOptions{.cpu = "x86-64-v3"});
  }
  return all;
}

}  // namespace test
