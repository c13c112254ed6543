#pragma once

#include <dropjit/function.hpp>

/// The object behind a `dropjit_function*` handle.
struct dropjit_function {
  dropjit::Function function;
};
