#pragma once

#include <dropjit/dropjit.h>

#include "c/operation.hpp"

namespace dropjit::c {

/// Throws if an option is out of range, or could have no effect on this operation. `choice` is as
/// in `Configuration`. `inputs` and `outputs` count the call's tensors.
void check_options(Operation operation, std::int64_t choice, const dropjit_options& options,
                   std::size_t inputs, std::size_t outputs);

}  // namespace dropjit::c
