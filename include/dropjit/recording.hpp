#pragma once

/// @file
/// Keeping a function's trace, to replay it in a later trace.

#include <dropjit/function.hpp>

#include <memory>
#include <string>

namespace dropjit {

/// The trace of a function for particular dtypes and shapes, kept for later use. Replaying it does
/// not call the function again. So a backward pass that is traced later gets exactly the forward
/// pass's operations, even if the variables that the function captured have changed.
class DROPJIT_API Recording {
 public:
  /// Traces `function` for the dtypes and shapes of `arguments`. The function must not capture a
  /// value of the enclosing trace.
  Recording(const Function& function, const Values& arguments);

  /// Describes the types of `arguments`, for use as a look-up key. Two lists of arguments give
  /// equal text exactly when the same recording accepts both.
  static std::string types_of(const Values& arguments);

  /// Applies the recorded operations in the running trace. Throws `TypeError` unless `arguments`
  /// have the recorded types.
  Values replay(const Values& arguments) const;
  /// Makes a new recording of `function` for this recording's argument types. Compare the two with
  /// `is_like` to learn whether the function has changed. It needs no running trace.
  Recording retrace(const Function& function) const;

  /// Whether both recordings hold the same program, ignoring the memory of any captured tensors.
  bool is_like(const Recording& other) const;
  /// Whether any result is computed from the argument at this position. Throws `ValueError` if the
  /// position is out of range.
  bool depends_on(std::size_t argument) const;
  /// Roughly how many bytes the recording occupies, not counting the memory of captured tensors.
  std::size_t bytes() const;

 private:
  struct State;
  explicit Recording(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace dropjit
