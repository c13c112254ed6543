#pragma once

// For the Python binding. It is exported, but is no part of the library's interface.

#include <dropjit/function.hpp>

#include <memory>
#include <string>
#include <vector>

namespace dropjit::jit {
class PackedGraph;
struct Type;
}  // namespace dropjit::jit

namespace dropjit::detail {

/// What a function did with arguments of certain types. Replaying it does not call the function.
class DROPJIT_API Recording {
 public:
  /// Traces `function` on new values of the types of `arguments`.
  Recording(const Function& function, const Values& arguments);

  /// What `function` does now with the types that this was made for.
  Recording again(const Function& function) const;
  /// Whether they are one program, apart from the memory of the tensors that they captured.
  bool is_like(const Recording& other) const;

  /// A text that is equal for just those arguments that one recording can serve.
  static std::string signature(const Values& arguments);

  /// Applies it in the running trace, to arguments of the signature that it was made for.
  Values replay(const Values& arguments) const;

  /// Whether any result is computed from that argument.
  bool depends_on(std::size_t argument) const { return used_.at(argument); }

  /// The memory that it holds.
  std::size_t bytes() const;

 private:
  Recording() = default;
  void record(const Function& function, const std::vector<jit::Type>& types);

  std::string signature_;
  std::shared_ptr<const jit::PackedGraph> graph_;
  std::vector<bool> used_;  ///< Whether any result is computed from each argument.
};

}  // namespace dropjit::detail
