#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace dropjit::jit {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps no floating-point
/// exception. The destructor restores the caller's mode. `fesetenv` could do the same, but takes
/// longer than a small kernel.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    // Setting the register stalls the processor, above all if that clears a flag.
    if ((saved_ & ~status_flags) != default_mode) set(default_mode);
  }
  ~DefaultFloatMode() {
    if (get() != saved_) set(saved_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t default_mode = 0x1f80;
  static constexpr std::uint64_t status_flags = 0x3f;
  static std::uint64_t get() { return _mm_getcsr(); }
  static void set(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t default_mode = 0;
  static constexpr std::uint64_t status_flags = 0;
  static std::uint64_t get() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
#error "dropjit supports x86-64 and AArch64"
#endif

  std::uint64_t saved_ = get();
};

}  // namespace dropjit::jit
