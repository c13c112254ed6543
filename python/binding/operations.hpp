#pragma once

#include "interpreter.hpp"

namespace dropjit::python {

/// Adds `record`, which applies any of the library's operations by name, and the versions of
/// `fold_in` and `split` that run on the host without a kernel.
void bind_operations(nb::module_& module);

}  // namespace dropjit::python
