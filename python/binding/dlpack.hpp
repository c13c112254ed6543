#pragma once

// Converts to and from DLPack's `DLTensor`, and the arrays of any library that has `__dlpack__`.

#include <dlpack/dlpack.h>

#include "arrays.hpp"

namespace dropjit::python::dlpack {

/// A view of the memory of a `DLTensor`.
Tensor to_tensor(const DLTensor& described, ViewOptions options);

/// `tensor` as a `DLTensor`, which points into `tensor` for its shape and strides.
DLTensor describe(const Tensor& tensor);

/// A view of an object that has `__dlpack__`. On a GPU, work on the default stream may read it.
Tensor view(nb::handle object);

/// Throws if the object's library promises that its arrays never change.
void require_mutable(nb::handle object);

/// `result` as an array of the library that `model` comes from.
nb::object wrap(const Tensor& result, nb::handle model);

}  // namespace dropjit::python::dlpack
