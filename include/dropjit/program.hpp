#pragma once

/// @file
/// Loading a traced function that was saved as text. docs/programs.md describes the format.

#include <dropjit/function.hpp>

#include <memory>
#include <string_view>
#include <vector>

namespace dropjit {

/// The size limit of a program's text, in bytes.
inline constexpr std::size_t max_program_bytes = std::size_t{64} << 20;

/// The type of one parameter of a `Program`.
struct ParameterType {
  TensorType type;  ///< The dtype and shape that the argument must have.
  /// Whether the parameter is a host scalar. It then also accepts a tensor of rank 0 and this
  /// dtype.
  bool is_number = false;
};

/// A traced function that `load` has read from text. Pass it to `Runtime::jit` or to a transform,
/// like any other function.
class DROPJIT_API Program {
 public:
  /// The types of the arguments that the program was traced with. It accepts no other types.
  const std::vector<ParameterType>& parameters() const;

  /// Applies the program in the running trace. Throws `TypeError` for an argument of the wrong
  /// dtype, and `ValueError` for an argument of the wrong shape.
  Values operator()(const Values& arguments) const;

 private:
  friend Program load(std::string_view text);
  struct State;
  explicit Program(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

/// Reads a program from the text that `Compiled::program` wrote, in this release or an earlier one.
/// Compiles nothing. Throws `ValueError`, with the line and the cause, if the text is damaged or
/// has a newer format.
DROPJIT_API Program load(std::string_view text);

}  // namespace dropjit
