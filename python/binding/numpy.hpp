#pragma once

// NumPy's arrays, through its C API: several times quicker than DLPack, and it knows bfloat16.

#include "arrays.hpp"

namespace dropjit::python::numpy {

/// Loads the C API. Called once, before the rest.
void initialize();

bool is_array(nb::handle object);

/// A NumPy scalar as Python's bool, int or float. No object for anything else.
nb::object plain_number(nb::handle object);

Tensor view(nb::handle object, Lifetime lifetime);

/// A hash of the bytes of a contiguous array.
std::uint64_t digest(nb::handle object, std::uint64_t seed);

/// An array that owns a row-major host tensor.
nb::object wrap(const Tensor& result);

}  // namespace dropjit::python::numpy
