#pragma once

#include "interpreter.hpp"

namespace dropjit::python {

/// Adds `record`, which calls any of the library's operations by name, and the host's key
/// functions.
void bind_operations(nb::module_& module);

}  // namespace dropjit::python
