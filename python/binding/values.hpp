#pragma once

// Traced values, and Python functions of them.

#include <dropjit/value.hpp>

#include "interpreter.hpp"

namespace dropjit::python {

/// Whether this thread is running a function for its trace.
bool is_tracing();

/// Calls a Python function from a list of values to a list of operands. The GIL must be held.
Values trace(nb::handle function, const Values& arguments);

/// A value as it is, a number as a constant, and an array as a capture.
Value to_value(nb::handle operand);
Values to_values(nb::handle operands);

/// The values as a list. An undefined one is None.
nb::list to_list(const Values& values);

void bind_values(nb::module_& module);

}  // namespace dropjit::python
