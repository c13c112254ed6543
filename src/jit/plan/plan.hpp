#pragma once

#include <dropjit/tensor.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jit/emit/geometry.hpp"

namespace dropjit::jit {

/// Where one 64-bit launch word comes from.
struct Word {
  enum class Source : std::uint8_t {
    fixed,      ///< `value` itself: a trace-time p or key, or a generic kernel's extent.
    by_value,   ///< Word `value` of argument `index`, a host scalar or key.
    argument,   ///< The address `value` bytes into argument `index`.
    captured,   ///< The address `value` bytes into captured tensor `index`.
    output,     ///< The address `value` bytes into output `index`.
    workspace,  ///< The address `value` bytes into the workspace, which is in temporary `index`.
  };
  Source source = Source::fixed;
  std::size_t index = 0;
  std::uint64_t value = 0;
};

/// One launch.
struct Step {
  std::vector<Word> words;
  Geometry geometry;
};

/// A check of a host scalar argument, such as `p`, that must run on every call.
struct ScalarCheck {
  std::size_t argument = 0;
  std::string_view operation;
  void (*check)(std::string_view operation, double value) = nullptr;
};

/// Everything needed to run a program on arguments of one signature.
struct Plan {
  std::string program;  ///< Its name, for errors.
  std::vector<Step> steps;
  std::vector<TensorType> results;
  std::vector<Tensor> captured;
  std::vector<ScalarCheck> checks;
  std::size_t workspace_bytes = 0;
};

}  // namespace dropjit::jit
