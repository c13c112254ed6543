#pragma once

// Placeholder arguments with no data. A loaded program can be planned for them, but not run.

#include <dropjit/argument.hpp>
#include <dropjit/program.hpp>

#include <array>
#include <span>
#include <vector>

namespace dropjit::tools {

/// A row-major tensor, or the number 1. No kernel depends on a number's value, and 1 passes every
/// check.
inline Argument placeholder(const ParameterType& parameter) {
  const auto& [dtype, shape] = parameter.type;
  if (!parameter.is_number) {
    // The only tensor that is read before a launch is a single key, so 16 bytes are enough.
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
