#pragma once

#include <dropjit/function.hpp>

/// What the handle points at.
struct dropjit_function {
  dropjit::Function function;
};
