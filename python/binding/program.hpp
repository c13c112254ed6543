#pragma once

#include "interpreter.hpp"

namespace dropjit::python {

/// Adds `Program`, the base of `dropjit.Compiled`, and `stats`.
void bind_program(nb::module_& module);

}  // namespace dropjit::python
