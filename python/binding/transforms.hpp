#pragma once

#include "interpreter.hpp"

namespace dropjit::python {

/// Adds the transforms, `Recording` and `Program`. They take and return flat lists of values,
/// inside a trace.
void bind_transforms(nb::module_& module);

}  // namespace dropjit::python
