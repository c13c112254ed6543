#include "jit/tensor/host_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>

#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t most_spare_pages = 32;

/// The most recently freed large blocks, kept for reuse. The operating system has to clear fresh
/// pages, which would add about half to the time of computing a result. Each entry is a block's
/// address plus its size in huge pages, so that it fits one atomic and needs no lock.
constinit std::array<std::atomic<std::uintptr_t>, 2> spares{};

void* address_of(std::uintptr_t spare) {
  return reinterpret_cast<void*>(spare - spare % huge_page);
}

void* take_spare(std::size_t pages) {
  for (std::atomic<std::uintptr_t>& slot : spares) {
    std::uintptr_t spare = slot.load();
    if (spare % huge_page == pages && slot.compare_exchange_strong(spare, 0))
      return address_of(spare);
  }
  return nullptr;
}

void keep_spare(void* memory, std::size_t pages) {
  std::uintptr_t spare = reinterpret_cast<std::uintptr_t>(memory) + pages;
  for (std::atomic<std::uintptr_t>& slot : spares) {
    if (spare != 0) spare = slot.exchange(spare);
  }
  std::free(address_of(spare));
}

void* allocate_aligned(std::size_t alignment, std::size_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, alignment, std::max<std::size_t>(bytes, 1)) != 0) {
    fail<Error>("out of host memory: {} bytes were needed", bytes);
  }
  return memory;
}

/// Asks for huge pages, since faulting in a large result 4 KiB at a time takes several times longer
/// than computing it.
void* allocate_large(std::size_t bytes) {
  void* memory = allocate_aligned(huge_page, bytes);
  madvise(memory, bytes - bytes % huge_page, MADV_HUGEPAGE);
  return memory;
}

}  // namespace

std::shared_ptr<void> allocate_host(std::size_t bytes) {
  if (bytes < 2 * huge_page) return {allocate_aligned(64, bytes), std::free};
  if (bytes > most_spare_pages * huge_page) return {allocate_large(bytes), std::free};

  const std::size_t pages = (bytes - 1) / huge_page + 1;
  void* spare = take_spare(pages);
  return {spare != nullptr ? spare : allocate_large(pages * huge_page),
          [pages](void* memory) { keep_spare(memory, pages); }};
}

}  // namespace dropjit::jit
