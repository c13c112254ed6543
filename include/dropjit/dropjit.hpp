#pragma once

/// @file
/// Includes the whole C++ interface.

/// @namespace dropjit
/// The C++ interface. Start with `Runtime::jit`, which compiles a function of traced values.

#include <dropjit/attention.hpp>
#include <dropjit/cache.hpp>
#include <dropjit/dropout.hpp>
#include <dropjit/error.hpp>
#include <dropjit/key.hpp>
#include <dropjit/machine.hpp>
#include <dropjit/operations.hpp>
#include <dropjit/program.hpp>
#include <dropjit/recording.hpp>
#include <dropjit/registry.hpp>
#include <dropjit/runtime.hpp>
#include <dropjit/tensor.hpp>
#include <dropjit/transforms.hpp>
