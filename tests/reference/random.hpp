#pragma once

// Seeded choices. The standard's distributions are avoided, since they differ between libraries.

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <random>
#include <vector>

namespace reference {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// In [0, 1).
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  /// In [0, `limit`).
  template <class Integer>
  Integer below(Integer limit) {
    return static_cast<Integer>(bits() % static_cast<std::uint64_t>(limit));
  }
  bool one_in(int times) { return below(times) == 0; }

  template <class Items>
  auto pick(const Items& items) {
    return std::begin(items)[below(std::size(items))];
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return items.begin()[below(items.size())];
  }

  /// A random permutation of the numbers below `size`.
  std::vector<std::int64_t> order(std::size_t size) {
    std::vector<std::int64_t> result(size);
    std::iota(result.begin(), result.end(), 0);
    for (std::size_t i = size; i > 1; --i) std::swap(result[i - 1], result[below(i)]);
    return result;
  }

  /// `index` into `size` items or, one time in three, the negative index of the same item.
  std::int64_t from_either_end(std::int64_t index, std::size_t size) {
    return one_in(3) ? index - static_cast<std::int64_t>(size) : index;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace reference
