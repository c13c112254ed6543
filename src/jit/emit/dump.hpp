#pragma once

#include <string>

#include "jit/emit/custom.hpp"
#include "jit/emit/kernel.hpp"

namespace dropjit::jit {

/// The kernel for people to read: its instructions under their rates, and then its stores.
std::string dump(const Kernel& kernel);

/// A custom kernel for people to read: the buffers, numbers and functions that its skeleton gets.
std::string dump(const FramedKernel& framed);

/// One instruction, as `%7 = add %5, 1 : i64`.
std::string dump(const Kernel& kernel, Ref ref);

}  // namespace dropjit::jit
