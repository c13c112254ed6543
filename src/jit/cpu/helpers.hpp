#pragma once

#include <map>
#include <string>
#include <string_view>

#include "jit/cpu/processor.hpp"

namespace dropjit::jit::cpu {

/// Collects the functions from templates/llvm/helpers that a kernel calls. They take vectors even
/// for one lane, so that one template serves every width. Intrinsics are not listed here, since
/// LLVM declares them itself.
class Helpers {
 public:
  explicit Helpers(const Processor& processor) : processor_(processor) {}

  const Processor& processor() const { return processor_; }

  /// Returns the name of `helper` for vectors of `lanes`, such as "@philox.x16", and adds the
  /// function to `definitions()`.
  std::string function(std::string_view helper, int lanes);
  /// The text of every function that was asked for, and of those that they call.
  std::string definitions() const;

 private:
  std::string define(std::string_view helper, int lanes);

  const Processor& processor_;
  std::map<std::string, std::string> definitions_;
};

}  // namespace dropjit::jit::cpu
