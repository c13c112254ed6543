#pragma once

// The Python class `Value`, and the tracing of Python functions.

#include <dropjit/value.hpp>

#include "interpreter.hpp"

namespace dropjit::python {

/// Whether this thread is inside a Python function that is being traced.
bool is_tracing();

/// Traces a Python function, which takes a list of values and returns a list of values, numbers or
/// arrays. The GIL must be held.
Values trace(nb::handle function, const Values& arguments);

/// Returns a traced value unchanged, turns a number into a constant, and captures an array.
Value to_value(nb::handle operand);
Values to_values(nb::handle operands);

/// The values as a Python list, with None for an undefined value.
nb::list to_list(const Values& values);

void bind_values(nb::module_& module);

}  // namespace dropjit::python
