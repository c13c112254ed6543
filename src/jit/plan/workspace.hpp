#pragma once

#include <cstddef>
#include <span>

#include "jit/graph/graph.hpp"
#include "jit/plan/reasons.hpp"

namespace dropjit::jit {

/// A value that is held in the workspace, from the depth that writes it to the last that reads it.
struct Temporary {
  NodeId node = 0;
  Reason reason;
  std::int64_t copies = 1;  ///< More than one if it is the accumulators of an unfinished reduction.
  std::size_t bytes = 0;
  int first = 0;
  int last = 0;
  std::size_t offset = 0;
};

/// Sets the offsets, so that temporaries share memory only if they share no depth. Returns the
/// bytes that all take together, and throws `ValueError` if that overflows.
std::size_t pack_workspace(std::span<Temporary> temporaries);

}  // namespace dropjit::jit
