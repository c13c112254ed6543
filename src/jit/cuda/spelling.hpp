#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "jit/cuda/helpers.hpp"
#include "jit/emit/kernel.hpp"

namespace dropjit::jit::cuda {

/// The name that the text gives `type`.
std::string_view spell(Scalar type);

/// How one kernel's values are written in CUDA C++.
class Spelling {
 public:
  Spelling(const Kernel& kernel, Helpers& helpers);

  /// The variable or literal that holds a value.
  const std::string& operator[](Ref ref) const { return values_[ref]; }
  /// The pointer to a buffer.
  const std::string& buffer(std::size_t index) const { return buffers_[index]; }
  /// The parameter that holds a launch word.
  const std::string& word(std::size_t index) const { return words_[index]; }
  /// A new identifier: `wanted`, with a number added if that name is taken.
  std::string fresh(std::string_view wanted);

  /// The line that defines `ref` from its operands, or "" if `ref` needs no variable of its own.
  std::string define(Ref ref);
  /// The lines that define the values of this rate that become known after `pass` passes.
  std::string define(Rate rate, std::size_t pass = 0);
  /// The line that defines `ref` as `expression`.
  std::string define(Ref ref, std::string_view expression) const;
  /// The address in `buffer` of a `ramp` at `column`.
  std::string address(std::size_t buffer, Ref ramp);

  /// The type that holds a thread's eight terms of a `reduce` or a `total`.
  std::string terms_of(const Instruction& reduction);
  /// The type, `Add` or `Maximum`, whose function `of` combines two values with `op`.
  std::string_view combiner(Op op);
  std::string_view use(std::string_view helper) { return helpers_.use(helper); }

 private:
  /// The value of a `ramp` at `column`, an expression of the kernel's index type.
  std::string ramp_at(Ref ramp, const std::string& column);
  std::string expression(const Instruction& instruction);
  std::string arithmetic(Op op, Scalar type, const std::string& a, const std::string& b);

  const Kernel& kernel_;
  Helpers& helpers_;
  std::set<std::string, std::less<>> taken_;
  std::vector<std::string> buffers_;
  std::vector<std::string> words_;
  std::vector<std::string> values_;
};

}  // namespace dropjit::jit::cuda
