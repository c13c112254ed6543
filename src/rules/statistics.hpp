#pragma once

#include <dropjit/value.hpp>

namespace dropjit::rules {

struct Moments {
  Value centred;   ///< Each element minus the mean.
  Value variance;  ///< The mean square of `centred`. Reduced axes stay, with an extent of 1.
};

Moments moments(const Value& x, const Axes& dim);

}  // namespace dropjit::rules
