#pragma once

#include <cstdint>
#include <iterator>
#include <random>

namespace dropjit::fuzz {

/// The random choices of one mutation.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  /// From 0 to `count - 1`.
  template <class Integer>
  Integer below(Integer count) {
    return static_cast<Integer>(engine_() % static_cast<std::uint64_t>(count));
  }
  bool one_in(int count) { return below(count) == 0; }
  /// `items` may not be empty.
  auto& pick(auto& items) { return items[below(std::size(items))]; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace dropjit::fuzz
