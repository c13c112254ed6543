#pragma once

// What the runtime sees of the CUDA back end.

#include <dropjit/runtime.hpp>

#include <memory>
#include <string>

#include "jit/runtime/backend.hpp"

namespace dropjit::jit::cuda {

/// Prints CUDA C++. The text is the same for every architecture.
const Printer& printer();

/// NVRTC for an architecture such as "sm_90". Throws an error that names what is missing.
std::unique_ptr<Compiler> make_compiler(const std::string& architecture);

/// Device `index`. `allocator` may be empty. Throws an error that names what is missing.
std::unique_ptr<Backend> make_backend(int index, Allocator allocator);

}  // namespace dropjit::jit::cuda
