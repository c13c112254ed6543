#pragma once

#include "interpreter.hpp"

namespace dropjit::python {

/// Adds the transforms, as functions of flat lists that are called inside a trace.
void bind_transforms(nb::module_& module);

}  // namespace dropjit::python
