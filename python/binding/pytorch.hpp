#pragma once

// PyTorch's tensors, through DLPack's table of C functions. Nothing here links to or imports it.

#include <dropjit/compiled.hpp>

#include "arrays.hpp"

namespace dropjit::python::pytorch {

bool is_tensor(nb::handle object);

/// Throws if a view would lose something, such as a gradient.
Tensor view(nb::handle tensor, Lifetime lifetime);

/// A tensor that owns `result`, which is on the host or comes from `allocate`.
nb::object wrap(Tensor&& result);

/// Makes a call on `device` use PyTorch's threads or its current stream.
void adopt_settings(nb::handle tensor, Device device, CallOptions& options);

/// Tells autograd that `tensor` was overwritten.
void mark_written(nb::handle tensor);

/// Asks for huge pages under memory that PyTorch has allocated, if it has not been touched yet.
void advise_huge_pages(std::uintptr_t address, std::size_t bytes);

/// An `Allocator` that takes from PyTorch's, on its current stream. It takes the GIL.
std::shared_ptr<void> allocate(std::size_t bytes, Device device, void* stream);

}  // namespace dropjit::python::pytorch
