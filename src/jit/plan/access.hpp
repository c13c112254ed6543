#pragma once

#include "jit/plan/index_map.hpp"
#include "jit/plan/location.hpp"

namespace dropjit::jit {

/// A load, a store or an iota. In each, an offset or a value is affine in the kernel's indices.
struct Access {
  enum class Kind : std::uint8_t {
    load,
    store,
    row_store,     ///< Stores one value for each row.
    partials,      ///< Stores one value for each block. The reduced axis's stride is per block.
    custom_store,  ///< A custom kernel's store, in an order that the planner does not know.
    iota,
  };

  Kind kind = Kind::load;
  Affine offset;
  Location location{};  ///< Its address is null for an iota, and for a buffer that is not needed.

  bool touches_memory() const { return location.address.source != Word::Source::fixed; }
  /// Whether `offset.start` is added to the address that the kernel is launched with, instead of
  /// being compiled in. Steps that differ only in the slices that they take, as in a loop, then
  /// share one kernel.
  bool starts_at_address() const { return touches_memory() && !location.packed; }
  /// The address that the kernel is launched with.
  Word address() const {
    Word word = location.address;
    if (starts_at_address())
      word.value += static_cast<std::uint64_t>(offset.start) * size_of(location.dtype);
    return word;
  }
  bool writes() const { return kind != Kind::load && kind != Kind::iota; }
};

}  // namespace dropjit::jit
