#pragma once

#include "jit/cuda/shared_memory.hpp"
#include "jit/cuda/spelling.hpp"
#include "jit/emit/template.hpp"

namespace dropjit::jit::cuda {

/// The state of a kernel's text that is passed to the printer of each skeleton.
struct Draft {
  const Kernel& kernel;
  Spelling& names;
  SharedMemory& shared;
  Slots slots;  ///< Starts with the slots that all skeletons share.
};

}  // namespace dropjit::jit::cuda
