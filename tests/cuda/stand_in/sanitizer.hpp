#pragma once

// Annotations for AddressSanitizer. In a build without it, they do nothing.

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define STAND_IN_ASAN
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define STAND_IN_ASAN
#endif
#endif

#ifdef STAND_IN_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace stand_in {

struct Stack {
  const void* bottom = nullptr;
  std::size_t bytes = 0;
};

#ifdef STAND_IN_ASAN
inline void poison(void* memory, std::size_t bytes) { __asan_poison_memory_region(memory, bytes); }
inline void unpoison(void* memory, std::size_t bytes) {
  __asan_unpoison_memory_region(memory, bytes);
}
inline void start_switch(void** saved, Stack to) {
  __sanitizer_start_switch_fiber(saved, to.bottom, to.bytes);
}
inline Stack finish_switch(void* saved) {
  Stack from;
  __sanitizer_finish_switch_fiber(saved, &from.bottom, &from.bytes);
  return from;
}
#else
inline void poison(void*, std::size_t) {}
inline void unpoison(void*, std::size_t) {}
inline void start_switch(void**, Stack) {}
inline Stack finish_switch(void*) { return {}; }
#endif

}  // namespace stand_in
