#pragma once

#include <compare>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace dropjit::jit {

/// A 128-bit hash that is compared in place of the data it was made from. That data may include
/// addresses, so a fingerprint is valid only within one process.
struct Fingerprint {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  friend auto operator<=>(const Fingerprint&, const Fingerprint&) = default;
};

/// Collects numbers, addresses and lists of them for a fingerprint.
class Hasher {
 public:
  template <class... Parts>
  void add(const Parts&... parts) {
    (add_one(parts), ...);
  }

  Fingerprint finish() const;

 private:
  template <class Part>
  void add_one(const Part& part) {
    if constexpr (std::is_pointer_v<Part>) {
      words_.push_back(reinterpret_cast<std::uintptr_t>(part));
    } else if constexpr (std::is_same_v<Part, Fingerprint>) {
      add(part.low, part.high);
    } else if constexpr (requires { part.begin(); }) {
      add_one(part.size());
      for (const auto& item : part) add_one(item);
    } else {
      static_assert(std::is_integral_v<Part> || std::is_enum_v<Part>);
      words_.push_back(static_cast<std::uint64_t>(part));
    }
  }

  std::vector<std::uint64_t> words_;
};

}  // namespace dropjit::jit
