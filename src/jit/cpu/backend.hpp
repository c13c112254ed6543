#pragma once

#include <dropjit/runtime.hpp>

#include <memory>

#include "jit/backend/backend.hpp"
#include "jit/cpu/processor.hpp"

namespace dropjit::jit::cpu {

/// Makes a back end that runs kernels for `processor` on up to `threads` threads. `allocator` and
/// `parallel_for` may be empty.
std::unique_ptr<Backend> make_backend(const Processor& processor, int threads, Allocator allocator,
                                      ParallelFor parallel_for);

}  // namespace dropjit::jit::cpu
