#pragma once

// Programs as text. docs/programs.md has the format.

#include <dropjit/function.hpp>

#include <memory>
#include <string_view>
#include <vector>

namespace dropjit {

/// The most bytes that a program's text may have.
inline constexpr std::size_t max_program_bytes = std::size_t{64} << 20;

/// What a program takes as one argument.
struct ParameterType {
  TensorType type;
  bool is_number = false;  ///< A host scalar. A tensor of its dtype and of rank 0 will do too.
};

/// A program that was read from text. Give it to `Runtime::jit` or to a transform, as any function.
class DROPJIT_API Program {
 public:
  /// The types of the arguments that it was traced with, and so the only ones that it takes.
  const std::vector<ParameterType>& parameters() const;

  /// Applies it in the running trace. Throws `TypeError` for an argument of another dtype, and
  /// `ValueError` for one of another shape.
  Values operator()(const Values& arguments) const;

 private:
  friend Program load(std::string_view text);
  struct State;
  explicit Program(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

/// Reads what `Compiled::program` wrote, in this release or an earlier one. Compiles nothing.
/// Throws `ValueError`, with the line and the cause, if the text is damaged or of a newer format.
DROPJIT_API Program load(std::string_view text);

}  // namespace dropjit
