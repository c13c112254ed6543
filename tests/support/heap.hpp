#pragma once

#include <malloc.h>

#include <cstddef>

// A sanitizer replaces the allocator, and then only this function can tell how much is allocated.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();  // NOLINT(*-naming)

namespace test {

/// The bytes that this process has allocated and not freed.
inline std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes) return __sanitizer_get_current_allocated_bytes();
#if __GLIBC_PREREQ(2, 33)
  const auto heap = mallinfo2();
#else
  const auto heap = mallinfo();
#endif
  return heap.uordblks + heap.hblkhd;
}

}  // namespace test
