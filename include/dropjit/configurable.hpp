#pragma once

#include <dropjit/compiled.hpp>
#include <dropjit/function.hpp>

#include <functional>
#include <memory>

namespace dropjit {

/// The most settings that a call of a `Configurable` may have.
inline constexpr std::size_t max_settings = 64;

/// Integers that are fixed in a trace, and mean what the function makes of them: an axis, a flag.
using IntegerSettings = ListView<std::int64_t>;

/// Gives the function to trace for these settings. They are a view: copy what it should keep.
using Configure = std::function<Function(IntegerSettings settings)>;

/// A compiled function that depends on settings that come with each call. Other settings count as
/// another shape does: they are traced apart, and share the limits on plans and compiles. To
/// inspect it, give `Runtime::jit` the function for one list of settings.
class DROPJIT_API Configurable {
 public:
  /// As in `Compiled`.
  Tensors call(IntegerSettings settings, Arguments arguments,
               const CallOptions& options = {}) const;
  void call_into(IntegerSettings settings, Outputs outputs, Arguments arguments,
                 const CallOptions& options = {}) const;
  void prepare(IntegerSettings settings, Arguments arguments, Outputs outputs = {},
               const CallOptions& options = {}) const;

 private:
  friend class Runtime;
  explicit Configurable(std::shared_ptr<jit::Dispatcher> dispatcher);

  std::shared_ptr<jit::Dispatcher> dispatcher_;
};

}  // namespace dropjit
