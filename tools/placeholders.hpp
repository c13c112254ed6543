#pragma once

// Arguments that a loaded program can be planned for, but not run on: they have no memory.

#include <dropjit/argument.hpp>
#include <dropjit/program.hpp>

#include <array>
#include <span>
#include <vector>

namespace dropjit::tools {

/// A row-major tensor, or a number. No kernel depends on a number's value, and 1 passes every
/// check.
inline Argument placeholder(const ParameterType& parameter) {
  const auto& [dtype, shape] = parameter.type;
  if (!parameter.is_number) {
    // Of all tensors, only a single key is read before a launch.
    static std::array<std::uint64_t, 2> key{};
    return Tensor(key.data(), dtype, shape);
  }
  if (dtype == DType::boolean) return true;
  return dtype == DType::int64 ? Argument(1) : Argument(1.0);
}

inline std::vector<Argument> placeholders(std::span<const ParameterType> parameters) {
  std::vector<Argument> arguments;
  arguments.reserve(parameters.size());
  for (const ParameterType& parameter : parameters) arguments.push_back(placeholder(parameter));
  return arguments;
}

}  // namespace dropjit::tools
