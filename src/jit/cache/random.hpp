#pragma once

#include <sys/random.h>

#include <chrono>
#include <cstdint>

namespace dropjit::jit {

/// Bits that differ between processes, forked ones too. Unlike `std::random_device` it cannot
/// throw: where the system has no entropy to give, the clock is good enough for a name or a turn.
inline std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) == sizeof bits) return bits;
  // An odd multiplier spreads the clock's fast digits over the word.
  return std::chrono::steady_clock::now().time_since_epoch().count() * 0x9e3779b97f4a7c15U;
}

}  // namespace dropjit::jit
