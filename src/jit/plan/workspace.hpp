#pragma once

#include <cstddef>
#include <span>

#include "jit/graph/graph.hpp"
#include "jit/plan/reasons.hpp"

namespace dropjit::jit {

/// A value that is held in the workspace. It lives from depth `first`, where it is first written,
/// to depth `last`, where it is last read.
struct Temporary {
  NodeId node = 0;
  Reason reason;
  std::int64_t copies = 1;  ///< The number of accumulators, for an unfinished reduction.
  std::size_t bytes = 0;
  int first = 0;
  int last = 0;
  std::size_t offset = 0;
};

/// Sets each temporary's offset, so that two share memory only if their lifetimes do not overlap.
/// Returns the workspace's size in bytes, and throws `ValueError` if that overflows.
std::size_t pack_workspace(std::span<Temporary> temporaries);

}  // namespace dropjit::jit
