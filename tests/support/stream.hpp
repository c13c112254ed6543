#pragma once

// The mask stream, transcribed from its specification. It shares no code with the library.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <string>

#include "support/device.hpp"

namespace test {

using Block = std::array<std::uint32_t, 4>;

inline Block philox(Block counter, std::array<std::uint32_t, 2> key) {
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t left = std::uint64_t{0xd2511f53} * counter[0];
    const std::uint64_t right = std::uint64_t{0xcd9e8d57} * counter[2];
    counter = {static_cast<std::uint32_t>(right >> 32) ^ counter[1] ^ key[0],
               static_cast<std::uint32_t>(right),
               static_cast<std::uint32_t>(left >> 32) ^ counter[3] ^ key[1],
               static_cast<std::uint32_t>(left)};
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  }
  return counter;
}

inline Block block(const dj::Key& key, std::uint64_t n, std::uint32_t domain) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const std::uint64_t counter = key.offset() + n;
  return philox({low(counter), low(counter >> 32), domain, 0},
                {low(key.seed()), low(key.seed() >> 32)});
}

inline dj::Key folded(const dj::Key& key, std::uint64_t data) {
  const Block w = block(key, data, 0);
  return {w[0] + (std::uint64_t{w[1]} << 32), w[2] + (std::uint64_t{w[3]} << 32)};
}

inline bool keeps(const dj::Key& key, std::uint64_t element, double p) {
  const std::uint32_t w = block(key, element / 8, 1)[element % 8 / 2];
  const std::uint32_t u = element % 2 == 0 ? w : w << 16 | w >> 16;
  return u >= std::floor(p * 0x1p32 + 0.5);
}

/// A fraction in [0, 1), made of the first `digits` bits of the element's words in `domain` and
/// `domain + 1`.
inline long double fraction(const dj::Key& key, std::uint64_t element, std::uint32_t domain,
                            int digits) {
  const auto word = [&](std::uint32_t of) -> std::uint64_t {
    return block(key, element / 4, of)[element % 4];
  };
  const std::uint64_t bits = word(domain) << 32 | word(domain + 1);
  return std::ldexp(static_cast<long double>(bits >> (64 - digits)), -digits);
}

inline double uniform(const dj::Key& key, std::uint64_t element, dj::DType dtype) {
  using enum dj::DType;
  const int digits = dtype == float64 ? 53 : dtype == float32 ? 24 : dtype == float16 ? 11 : 8;
  return static_cast<double>(fraction(key, element, 2, digits));
}

/// How far the library's `normal` may be from the one below, in units of the last place.
inline constexpr double normal_bound = 8;

inline double normal(const dj::Key& key, std::uint64_t element, dj::DType dtype) {
  const int digits = dtype == dj::DType::float64 ? 53 : 32;
  const long double below = fraction(key, element, 4, digits) + std::ldexp(0.5L, -digits);
  // Newton's method on the logarithm of the nearer tail, which is concave.
  const long double tail = 2 * std::min(below, 1 - below);
  long double t = std::sqrt(-std::log(tail));
  for (int round = 0; round < 8; ++round) {
    const long double log = t < 0.5 ? std::log1p(-std::erf(t)) : std::log(std::erfc(t));
    t += (log - std::log(tail)) * std::exp(log + t * t) /
         (2 * std::numbers::inv_sqrtpi_v<long double>);
  }
  return static_cast<double>((below < 0.5 ? -t : t) * std::numbers::sqrt2_v<long double>);
}

/// The mask of `count` elements from `first` on, as a string like that of `test::pattern`.
inline std::string stream(const dj::Key& key, double p, std::int64_t count,
                          std::uint64_t first = 0) {
  std::string result;
  for (std::int64_t i = 0; i < count; ++i) result += keeps(key, first + i, p) ? '1' : '0';
  return result;
}

}  // namespace test
