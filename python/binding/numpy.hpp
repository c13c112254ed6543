#pragma once

// Reads and makes NumPy arrays through NumPy's C API, which is several times quicker than DLPack
// and also handles bfloat16.

#include "arrays.hpp"

namespace dropjit::python::numpy {

/// Loads NumPy's C API. Call it once, before any other function here.
void initialize();

bool is_array(nb::handle object);

/// A NumPy scalar as a Python bool, int or float. Anything else gives a null object.
nb::object plain_number(nb::handle object);

Tensor view(nb::handle object, Lifetime lifetime);

/// A hash of the bytes of a contiguous array.
std::uint64_t digest(nb::handle object, std::uint64_t seed);

/// A NumPy array that keeps the memory of `result` alive. `result` is row-major, and on the host.
nb::object wrap(const Tensor& result);

}  // namespace dropjit::python::numpy
