#pragma once

#include "interpreter.hpp"

namespace dropjit::python {

/// Adds `NativeCompiled`, which is the base of `dropjit.Compiled`, its enumerations, and `stats`.
void bind_compiled(nb::module_& module);

}  // namespace dropjit::python
