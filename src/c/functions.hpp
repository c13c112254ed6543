#pragma once

#include <dropjit/configurable.hpp>

#include "c/operation.hpp"

namespace dropjit::c {

/// What `operation` computes under the settings of a `SettingsList`. The function takes the input
/// tensors, followed by the operation's scalar if it has one.
Function function_of(Operation operation, IntegerSettings settings);

}  // namespace dropjit::c
