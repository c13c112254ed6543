#pragma once

#include <dropjit/configurable.hpp>

#include "c/operation.hpp"

namespace dropjit::c {

/// The function that `operation` computes, given the settings from a `SettingsList`. It takes the
/// input tensors, followed by the operation's scalar if it has one.
Function function_of(Operation operation, IntegerSettings settings);

}  // namespace dropjit::c
