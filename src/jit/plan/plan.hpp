#pragma once

#include <dropjit/tensor.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "jit/emit/compiler.hpp"

namespace dropjit::jit {

/// Where one 64-bit launch word comes from.
struct Word {
  enum class Source : std::uint8_t {
    fixed,      ///< `value` itself: a trace-time p or key, or a generic kernel's extent.
    by_value,   ///< Word `value` of argument `index`, a host scalar or key.
    argument,   ///< The address of argument `index`.
    captured,   ///< The address of captured tensor `index`.
    output,     ///< The address of output `index`.
    workspace,  ///< The address `value` bytes into the workspace.
  };
  Source source = Source::fixed;
  std::size_t index = 0;
  std::uint64_t value = 0;
};

/// What a kernel is for, in words. A generic kernel's says "?" for each number it does not fix.
struct Description {
  std::string program;   ///< "block"
  std::string kernel;    ///< "1 of 2"
  std::string shapes;    ///< Of the arguments: "key, [32, 512, 768], [768], scalar"
  std::string strides;   ///< "-, [393216, 768, 1], [1], -"
  std::string dtypes;    ///< "uint64, float32, float32, float64"
  std::string batching;  ///< "vmap(in_dims=(none, 0), out_dims=(0), randomness=different)"
};

/// A printed kernel. No plan keeps one.
struct KernelText {
  Description description;
  std::string source;
  std::size_t scratch_bytes = 0;  ///< For the steps that launch it.
};

/// One launch.
struct Step {
  std::vector<Word> words;
  Space space;
  Tile tile;
  std::int64_t tiles = 0;         ///< At least 1.
  std::size_t scratch_bytes = 0;  ///< For each thread. A multiple of 64.
};

/// A host scalar argument that an operation wants checked on every call.
struct ScalarCheck {
  std::size_t argument = 0;
  std::string_view operation;
  void (*check)(std::string_view operation, double value) = nullptr;
};

/// All that is needed to run a program on arguments of one signature.
struct Plan {
  std::string program;  ///< Its name, for errors.
  std::vector<Step> steps;
  std::vector<TensorType> results;
  std::vector<Tensor> captured;
  std::vector<ScalarCheck> checks;
  std::size_t workspace_bytes = 0;
};

}  // namespace dropjit::jit
