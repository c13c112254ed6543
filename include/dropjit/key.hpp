#pragma once

/// @file
/// Random keys, and how to derive new keys from them.

#include <dropjit/value.hpp>

#include <concepts>
#include <cstdint>

namespace dropjit {

/// A random key in host memory: two 64-bit words that seed a mask or random numbers. For a given
/// `p`, a mask depends only on its key and on each element's position. `key(seed)` makes a key.
class DROPJIT_API Key {
 public:
  /// The key `(0, 0)`.
  Key() = default;
  /// The key with these two words. They are its whole state, so use this to restore a stored key.
  Key(std::uint64_t seed, std::uint64_t offset) : seed_(seed), offset_(offset) {}

  /// The key's first word.
  std::uint64_t seed() const { return seed_; }
  /// The key's second word.
  std::uint64_t offset() const { return offset_; }

  /// Captures the key in the running trace. A `vmap` treats it like an unbatched key argument.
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
  // How a trace derived this key, so that vmap can fold in the member's index before deriving it.
  Value recorded_;
};

/// The keys that `split` derives from a host key: a uint64 tensor of shape `[count, 2]`.
class DROPJIT_API KeyArray : public Tensor {
 public:
  /// The key at `index`. Throws `ValueError` if `index` is out of range.
  Key operator[](std::int64_t index) const;

  /// Captures the keys in the running trace.
  operator Value() const;

 private:
  friend DROPJIT_API KeyArray split(const Key& key, std::int64_t count);
  KeyArray(const Key& parent, std::int64_t count);

  Value recorded_;
};

/// Makes a key from an integer seed. The key's words are `seed mod 2^64` and 0.
template <std::integral Integer>
Key key(Integer seed) {
  return {static_cast<std::uint64_t>(seed), 0};
}

/// Derives a new key from `key` and an integer. The new key is independent of `key`, and of the
/// keys for all other values of `data`. Inside a trace the derivation is recorded, so a `vmap`
/// treats the result as it treats a key that was derived from a traced key.
DROPJIT_API Key fold_in(const Key& key, std::uint64_t data);
/// Derives a new traced key for each pair of a key and an integer. `key` and `data` broadcast
/// against each other.
DROPJIT_API Value fold_in(const Value& key, const Value& data);

/// Derives `count` independent keys, `fold_in(key, 0)` to `fold_in(key, count - 1)`. Inside a trace
/// the derivation is recorded, as it is for `fold_in`.
DROPJIT_API KeyArray split(const Key& key, std::int64_t count);
/// Derives `count` independent keys from each traced key, along a new first axis.
DROPJIT_API Value split(const Value& key, std::int64_t count);

/// Saves a key for a backward pass that runs in a later call. The result has the dtype `saved_key`,
/// and nothing can be drawn from it until `with_saved_key` turns it back into a key.
DROPJIT_API Value save_key(const Value& key);

}  // namespace dropjit
