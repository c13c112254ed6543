#pragma once

#include <cstddef>
#include <memory>

namespace dropjit::jit {

/// Uninitialised memory, aligned to a cache line. Throws `Error` if there is not enough.
std::shared_ptr<void> allocate_host(std::size_t bytes);

}  // namespace dropjit::jit
