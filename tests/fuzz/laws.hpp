#pragma once

// What must hold for every program that loads, whoever wrote its text.

#include <dropjit/program.hpp>

#include <span>
#include <string_view>
#include <vector>

namespace dropjit::fuzz {

/// A function, and the types to trace it with.
struct Call {
  Function function;
  std::vector<ParameterType> parameters;
};

/// A way to use a loaded program.
struct Use {
  std::string_view name;
  Call (*call)(const Program& program);
};

/// The uses of a program: unchanged, batched, and differentiated in forward and reverse mode.
std::span<const Use> uses();

/// Throws unless the call's text loads and reads back the same, and the call can be planned and
/// printed for both back ends. The library may also refuse the call with a `ValueError` or a
/// `TypeError`, for example because it exceeds a limit.
void check_laws(const Program& program, const Use& use);

}  // namespace dropjit::fuzz
