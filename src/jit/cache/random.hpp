#pragma once

#include <sys/random.h>

#include <chrono>
#include <cstdint>

namespace dropjit::jit {

/// Random bits that differ between processes, even forked ones. Unlike `std::random_device`, it
/// cannot throw. If the system has no entropy it uses the clock, which is good enough for naming a
/// temporary file or choosing when to measure the cache.
inline std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits) return bits;
  // An odd multiplier spreads the clock's fast-changing low bits over the whole word.
  return std::chrono::steady_clock::now().time_since_epoch().count() * 0x9e3779b97f4a7c15U;
}

}  // namespace dropjit::jit
