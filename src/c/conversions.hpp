#pragma once

// Arguments, settings and types, between their C structs and C++.

#include <dropjit/argument.hpp>
#include <dropjit/registry.hpp>

#include "c/arguments.hpp"

namespace dropjit::c {

/// The argument keeps its own `Tensor`, if it has one. It allocates nothing.
Argument read_argument(const Parameter& parameter, const dropjit_argument& given);

Setting read_setting(const Parameter& parameter, const dropjit_setting& given);

dropjit_type describe_type(DType dtype, const Shape& shape);

}  // namespace dropjit::c
