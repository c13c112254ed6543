#include "jit/tensor/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "jit/text.hpp"

namespace dropjit::jit {

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  // Faulting in a large result 4 KiB at a time takes several times longer than computing it.
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const bool large = bytes >= 2 * huge_page;

  void* memory = nullptr;
  if (posix_memalign(&memory, large ? huge_page : 64, std::max<std::size_t>(bytes, 1)) != 0) {
    fail<Error>("out of host memory: {} bytes were needed", bytes);
  }
  if (large) madvise(memory, bytes - bytes % huge_page, MADV_HUGEPAGE);
  return {memory, std::free};
}

}  // namespace dropjit::jit
