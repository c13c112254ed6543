#pragma once

#include <utility>

namespace dropjit::jit {

/// Keeps every `Item` on a list, which needs no allocation and no order among static initialisers.
/// Constructing an item adds it for good, so it must be static.
template <class Item>
class Listed {
 public:
  static const Item* first() { return static_cast<const Item*>(newest); }
  const Item* next() const { return static_cast<const Item*>(next_); }

 private:
  friend Item;
  Listed() noexcept : next_(std::exchange(newest, this)) {}
  Listed(const Listed&) = delete;
  Listed& operator=(const Listed&) = delete;

  static inline constinit const Listed* newest = nullptr;
  const Listed* next_;
};

}  // namespace dropjit::jit
