#include "jit/plan/workspace.hpp"

#include <algorithm>
#include <vector>

#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// The end of a temporary, rounded up so that the next is aligned for any access.
std::size_t end_of(const Temporary& temporary) {
  constexpr std::size_t alignment = 256;
  const std::size_t padded = (temporary.bytes + alignment - 1) / alignment * alignment;
  std::size_t end = 0;
  if (__builtin_add_overflow(temporary.offset, padded, &end)) {
    fail("the size of the workspace overflows 64 bits");
  }
  return end;
}

}  // namespace

std::size_t pack_workspace(std::span<Temporary> temporaries) {
  std::vector<Temporary*> waiting;
  for (Temporary& temporary : temporaries) waiting.push_back(&temporary);
  std::ranges::stable_sort(waiting, {}, &Temporary::first);

  std::size_t total = 0;
  std::vector<const Temporary*> live;  // Sorted by offset.
  for (Temporary* next : waiting) {
    std::erase_if(live, [&](const Temporary* held) { return held->last < next->first; });
    // `next` takes the first gap that is large enough.
    auto after = live.begin();
    for (; after != live.end() && end_of(*next) > (*after)->offset; ++after) {
      next->offset = end_of(**after);
    }
    live.insert(after, next);
    total = std::max(total, end_of(*next));
  }
  return total;
}

}  // namespace dropjit::jit
