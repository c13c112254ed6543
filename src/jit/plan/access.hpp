#pragma once

#include "jit/plan/index_map.hpp"
#include "jit/plan/location.hpp"

namespace dropjit::jit {

/// Something that moves with the kernel's indices: an address, or the value of an iota.
struct Access {
  enum class Kind : std::uint8_t {
    load,
    store,
    row_store,     ///< One value for each row.
    partials,      ///< One for each block along the reduced axis, whose stride here counts blocks.
    custom_store,  ///< By a custom kernel, in an order that the planner does not know.
    iota,
  };

  Kind kind = Kind::load;
  Affine offset;
  Location location{};  ///< Its address is null for an iota, and for a buffer that is not needed.

  bool touches_memory() const { return location.address.source != Word::Source::fixed; }
  /// Whether the offset's start goes into the address that the kernel is launched with. Kernels
  /// that differ only in which slices they take, as the steps of a loop do, are then one kernel.
  bool starts_at_address() const { return touches_memory() && !location.packed; }
  /// That address.
  Word address() const {
    Word word = location.address;
    if (starts_at_address())
      word.value += static_cast<std::uint64_t>(offset.start) * size_of(location.dtype);
    return word;
  }
  bool writes() const { return kind != Kind::load && kind != Kind::iota; }
};

}  // namespace dropjit::jit
