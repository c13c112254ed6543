#pragma once

#include <dropjit/function.hpp>

#include <memory>
#include <string>

namespace dropjit {

/// What a function did with values of certain dtypes and shapes. Replaying it does not call the
/// function, so a backward pass that is traced later sees just what the forward pass saw.
class DROPJIT_API Recording {
 public:
  /// Traces `function` on new values of the types of `arguments`. It may capture no other value.
  Recording(const Function& function, const Values& arguments);

  /// A text that is equal for just those arguments that one recording can serve.
  static std::string types_of(const Values& arguments);

  /// Applies it in the running trace. Throws `TypeError` for arguments of other types.
  Values replay(const Values& arguments) const;
  /// What `function` does now with the types that this was made for. It needs no running trace.
  Recording retrace(const Function& function) const;

  /// Whether they are one program, apart from the memory of the tensors that they captured.
  bool is_like(const Recording& other) const;
  /// Whether any result is computed from that argument. Throws `ValueError` if there is none such.
  bool depends_on(std::size_t argument) const;
  /// About the memory that it holds, without that of the tensors that it captured.
  std::size_t bytes() const;

 private:
  struct State;
  explicit Recording(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace dropjit
