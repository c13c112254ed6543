#pragma once

#include <dropjit/value.hpp>

#include <concepts>
#include <cstdint>

namespace dropjit {

/// A key on the host. A mask depends on its key and on the element's position, and on nothing else.
class DROPJIT_API Key {
 public:
  /// The key `(0, 0)`.
  Key() = default;
  /// The key with these two words, which are all there is to save.
  Key(std::uint64_t seed, std::uint64_t offset) : seed_(seed), offset_(offset) {}

  /// The first and the second word.
  std::uint64_t seed() const { return seed_; }
  std::uint64_t offset() const { return offset_; }

  /// Captures the key in the running trace, where it behaves as an unbatched argument does.
  operator Value() const;

  /// Whether both words are the same.
  friend bool operator==(const Key& a, const Key& b) {
    return a.seed_ == b.seed_ && a.offset_ == b.offset_;
  }

 private:
  friend class KeyArray;
  friend DROPJIT_API Key fold_in(const Key& key, std::uint64_t data);

  std::uint64_t seed_ = 0;
  std::uint64_t offset_ = 0;
  Value recorded_;  // How a trace derived this key, so that vmap can fold its member in first.
};

/// What `split` makes of a host key: a uint64 tensor of shape `[count, 2]`.
class DROPJIT_API KeyArray : public Tensor {
 public:
  /// Key `index`. Throws `ValueError` if there is none.
  Key operator[](std::int64_t index) const;

  /// Captures the keys in the running trace.
  operator Value() const;

 private:
  friend DROPJIT_API KeyArray split(const Key& key, std::int64_t count);
  KeyArray(const Key& parent, std::int64_t count);

  Value recorded_;
};

/// The key `(seed mod 2^64, 0)`.
template <std::integral Integer>
Key key(Integer seed) {
  return {static_cast<std::uint64_t>(seed), 0};
}

/// A key that is independent of `key` and of every other `data`. Inside a trace it is recorded.
DROPJIT_API Key fold_in(const Key& key, std::uint64_t data);
/// The same for traced keys and integers, which broadcast against each other.
DROPJIT_API Value fold_in(const Value& key, const Value& data);

/// The keys `fold_in(key, 0)` to `fold_in(key, count - 1)`. Inside a trace they are recorded.
DROPJIT_API KeyArray split(const Key& key, std::int64_t count);
/// The same for traced keys. The new axis comes first.
DROPJIT_API Value split(const Value& key, std::int64_t count);

/// Seals a key for a backward pass in a later call, where `with_saved_key` opens it.
DROPJIT_API Value save_key(const Value& key);

}  // namespace dropjit
