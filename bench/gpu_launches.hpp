#pragma once

// How a program's CUDA kernels would be launched, read from its plan. It needs no GPU.

#include <dropjit/dropjit.hpp>

#include <regex>
#include <sstream>

namespace gpu_cases {

namespace dj = dropjit;

/// A CUDA tensor with a dummy address. It serves for compiling, and is never read.
inline dj::Tensor described(dj::DType dtype, const dj::Shape& shape,
                            const std::optional<dj::Strides>& strides = {}) {
  return {reinterpret_cast<void*>(4096),
          dtype,
          shape,
          {.strides = strides, .device = dj::Device::cuda()}};
}

struct Launch {
  /// The elements that a fused kernel runs over. 0 for a custom kernel.
  std::int64_t elements = 0;
  std::int64_t blocks = 0;
  std::int64_t threads = 0;  ///< The threads in each block.
};

inline std::vector<Launch> launches(const dj::Compiled& function, dj::Arguments arguments) {
  static const std::regex geometry(
      R"(  (?:batch (\d+), rows (\d+), columns (\d+), )?tiles (\d+), threads (\d+) x (\d+)(?: x (\d+))?.*)");
  std::istringstream plan(function.dump(dj::Representation::plan, arguments));
  std::vector<Launch> found;
  std::smatch match;
  for (std::string line; std::getline(plan, line);) {
    if (line.find(", threads ") == std::string::npos) continue;
    if (!std::regex_match(line, match, geometry)) throw dj::Error("cannot read the line: " + line);
    const auto number = [&](std::size_t group, std::int64_t otherwise) -> std::int64_t {
      return match[group].matched ? std::stoll(match[group]) : otherwise;
    };
    const std::int64_t teams = number(7, 1);
    found.push_back({.elements = number(1, 0) * number(2, 0) * number(3, 0),
                     .blocks = (number(4, 0) + teams - 1) / teams,
                     .threads = number(5, 0) * number(6, 0) * teams});
  }
  return found;
}

}  // namespace gpu_cases
