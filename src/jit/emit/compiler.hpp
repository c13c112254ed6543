#pragma once

#include <string>
#include <string_view>

namespace dropjit::jit {

/// Describes a kernel for people. For a generic kernel, each extent and stride is shown as "?".
struct Description {
  std::string program;   ///< "block"
  std::string kernel;    ///< "1 of 2"
  std::string shapes;    ///< Of the arguments: "key, [32, 512, 768], [768], scalar"
  std::string strides;   ///< "-, [393216, 768, 1], [1], -"
  std::string dtypes;    ///< "uint64, float32, float32, float64"
  std::string batching;  ///< "vmap(in_dims=(none, 0), out_dims=(0), randomness=different)"
};

/// A kernel's source and description, as the cache and the compiler get them. Plans do not keep it.
struct KernelText {
  Description description;
  std::string source;
};

/// Everything that determines a compiled binary, besides its source text.
struct Toolchain {
  std::string compiler;  ///< Such as "LLVM 19.1.7" or "NVRTC 13.0".
  std::string options;
  std::string target;    ///< Such as "skylake-avx512" or "sm_90".
  std::string features;  ///< A CPU's triple and feature list. Empty for a GPU.
};

/// Turns text into a binary for one target, which this machine need not have. Thread-safe.
class Compiler {
 public:
  virtual ~Compiler() = default;

  virtual const Toolchain& toolchain() const = 0;
  /// An ELF object file or a CUBIN. Throws `Error` with the compiler's message.
  virtual std::string compile(std::string_view source) const = 0;
};

}  // namespace dropjit::jit
