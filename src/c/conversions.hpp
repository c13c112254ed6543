#pragma once

// Converts arguments, settings and types between their C structs and their C++ forms.

#include <dropjit/argument.hpp>
#include <dropjit/registry.hpp>

#include "c/arguments.hpp"

namespace dropjit::c {

/// If `given` is a tensor, the returned argument holds its own `Tensor`. Allocates nothing.
Argument read_argument(const Parameter& parameter, const dropjit_argument& given);

Setting read_setting(const Parameter& parameter, const dropjit_setting& given);

dropjit_type describe_type(DType dtype, const Shape& shape);

}  // namespace dropjit::c
