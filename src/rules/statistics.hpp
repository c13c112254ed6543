#pragma once

#include <dropjit/value.hpp>

namespace dropjit::rules {

struct Moments {
  Value centred;   ///< Each element's distance from the mean.
  Value variance;  ///< The mean of their squares. The reduced axes stay.
};

Moments moments(const Value& x, const Axes& dim);

}  // namespace dropjit::rules
