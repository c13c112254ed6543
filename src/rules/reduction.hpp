#pragma once

// What the reductions share.

#include <dropjit/operations.hpp>

#include <string_view>

#include "jit/tensor/shapes.hpp"

namespace dropjit::rules {

/// The axes that a caller has asked to reduce.
struct NamedAxes {
  NamedAxes(std::string_view operation, const Value& x, const Axes& dim);

  /// Drops the reduced axes from `result`, where they have an extent of 1, unless `keepdim` is set.
  Value shaped(const Value& result, bool keepdim) const {
    return keepdim ? result : reshape(result, dropped);
  }

  Dims long_axes{};  ///< The reduced axes that have more than one element.
  Shape kept{};      ///< The result's shape, with each reduced axis as an extent of 1.
  Shape dropped{};
  double terms = 1;
};

inline Axes all_axes(const Value& x) { return jit::counting(x.rank()); }

/// For the registry. Without `dim`, it reduces over all axes.
template <Value (*Reduction)(const Value&, const Axes&, bool)>
Value over_given_axes(const Value& x, const std::optional<Dims>& dim, bool keepdim) {
  return Reduction(x, dim.value_or(all_axes(x)), keepdim);
}

}  // namespace dropjit::rules
