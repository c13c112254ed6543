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
  bool writes() const { return kind != Kind::load && kind != Kind::iota; }
};

}  // namespace dropjit::jit
