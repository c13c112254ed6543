// Counts allocations at the level of malloc, so that those of libgomp and the C library count too.

#include "embedding/allocations.hpp"

#include <atomic>
#include <cerrno>

namespace {

std::atomic<std::size_t> allocation_count = 0;

}  // namespace

#ifdef __has_feature
#define SANITIZER_FEATURE(name) __has_feature(name)
#else
#define SANITIZER_FEATURE(name) 0
#endif

// NOLINTBEGIN(readability-identifier-naming): the names are the sanitizers' and glibc's.
#pragma GCC visibility push(default)
extern "C" {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    SANITIZER_FEATURE(address_sanitizer) || SANITIZER_FEATURE(thread_sanitizer)

void __sanitizer_malloc_hook(const volatile void* /*memory*/, std::size_t /*bytes*/) {
  ++allocation_count;
}

#else

void* __libc_malloc(std::size_t bytes);
void* __libc_calloc(std::size_t count, std::size_t bytes);
void* __libc_realloc(void* memory, std::size_t bytes);
void* __libc_memalign(std::size_t alignment, std::size_t bytes);

static void* counted(void* memory) {
  ++allocation_count;
  return memory;
}

void* malloc(std::size_t bytes) noexcept { return counted(__libc_malloc(bytes)); }
void* calloc(std::size_t count, std::size_t bytes) noexcept {
  return counted(__libc_calloc(count, bytes));
}
void* realloc(void* memory, std::size_t bytes) noexcept {
  return counted(__libc_realloc(memory, bytes));
}
void* memalign(std::size_t alignment, std::size_t bytes) noexcept {
  return counted(__libc_memalign(alignment, bytes));
}
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  return memalign(alignment, bytes);
}
int posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) noexcept {
  *memory = memalign(alignment, bytes);
  return *memory != nullptr ? 0 : ENOMEM;
}

#endif
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)

std::size_t test::allocations_in(const std::function<void()>& work) {
  const std::size_t before = allocation_count;
  work();
  return allocation_count - before;
}
