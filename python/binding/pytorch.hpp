#pragma once

// Reads and makes PyTorch tensors through DLPack's table of C functions. Nothing here links to
// PyTorch, or imports it.

#include <dropjit/compiled.hpp>

#include "arrays.hpp"

namespace dropjit::python::pytorch {

bool is_tensor(nb::handle object);

/// A view of the tensor's memory. Throws if that would lose something, such as a gradient.
Tensor view(nb::handle tensor, Lifetime lifetime);

/// A PyTorch tensor that owns `result`, whose memory is on the host or comes from `allocate`.
nb::object wrap(Tensor&& result);

/// Makes a call on `device` use PyTorch's threads or its current stream.
void adopt_settings(nb::handle tensor, Device device, CallOptions& options);

/// Tells autograd that `tensor` was overwritten.
void mark_written(nb::handle tensor);

/// Asks Linux to back PyTorch's allocation with huge pages. Call it before the memory is touched.
void advise_huge_pages(std::uintptr_t address, std::size_t bytes);

/// An `Allocator` that uses PyTorch's CUDA allocator and its current stream. It takes the GIL.
std::shared_ptr<void> allocate(std::size_t bytes, Device device, void* stream);

}  // namespace dropjit::python::pytorch
