#pragma once

// What the library would find on this machine.

#include <string>

#include "jit/cpu/processor.hpp"
#include "jit/cuda/cuda.hpp"
#include "jit/process/environment.hpp"

namespace dropjit::tools {

struct Machine {
  jit::cpu::Processor cpu;
  std::string cpu_compiler;
  int threads = 0;
  jit::cuda::Installation cuda;
  std::string cache_problem;  ///< Why the library could not store a kernel. Empty if it could.
};

/// Writes nothing, and makes no folder. A setting that the library refuses is a `ValueError`.
Machine examine_machine(const jit::DiskSettings& settings);

}  // namespace dropjit::tools
