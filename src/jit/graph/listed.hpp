#pragma once

#include <utility>

namespace dropjit::jit {

/// A base class that links every `Item` into one list. The list allocates nothing, and works in any
/// order of static initialisation. An item is never removed, so it must have static lifetime.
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
