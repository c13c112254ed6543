// The key functions that need no runtime.

#include <dropjit/key.hpp>

#include "c/arguments.hpp"
#include "c/status.hpp"

dropjit_key dropjit_make_key(uint64_t seed) { return {seed, 0}; }

dropjit_key dropjit_fold_in(dropjit_key key, uint64_t data) {
  const dropjit::Key folded = fold_in(dropjit::Key(key.seed, key.offset), data);
  return {folded.seed(), folded.offset()};
}

dropjit_status dropjit_split(dropjit_key key, int64_t count, dropjit_key* keys) {
  return dropjit::c::guarded([&] {
    if (count < 0) dropjit::c::fail("split: count must not be negative, got {}", count);
    if (count > 0) dropjit::c::required({"split", "keys"}, keys);
    for (int64_t index = 0; index < count; ++index) keys[index] = dropjit_fold_in(key, index);
  });
}

dropjit_tensor dropjit_key_tensor(const dropjit_key* key) {
  // DLTensor's pointers are not const, but nothing writes to a shape or its strides.
  static constexpr int64_t extent = 2;
  static constexpr int64_t stride = 1;
  return {.data = const_cast<dropjit_key*>(key),
          .device = {DROPJIT_DL_CPU, 0},
          .ndim = 1,
          .dtype = {DROPJIT_DL_UINT, 64, 1},
          .shape = const_cast<int64_t*>(&extent),
          .strides = const_cast<int64_t*>(&stride),
          .byte_offset = 0};
}
