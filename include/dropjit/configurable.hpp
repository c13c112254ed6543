#pragma once

/// @file
/// Compiled functions with settings, such as an axis, that change from call to call.

#include <dropjit/compiled.hpp>
#include <dropjit/function.hpp>

#include <functional>
#include <memory>

namespace dropjit {

/// The most settings that a call of a `Configurable` may have.
inline constexpr std::size_t max_settings = 64;

/// Integers that a function must know while it is traced, such as an axis or a flag. The function
/// decides what each one means.
using IntegerSettings = ListView<std::int64_t>;

/// A factory that returns the function to trace for the given settings. `settings` is only a view,
/// so the returned function must capture copies of the integers that it needs.
using Configure = std::function<Function(IntegerSettings settings)>;

/// A compiled function that takes integer settings with each call. `Runtime::jit_configurable`
/// makes one. A new list of settings is treated like a new shape: it gets its own trace, and counts
/// towards the same limits on remembered traces and specialised kernels.
///
/// For `explain`, `source` and the like, pass the function for one list of settings to
/// `Runtime::jit`.
class DROPJIT_API Configurable {
 public:
  /// Does what `Compiled::call` does, for the function that `settings` select.
  Tensors call(IntegerSettings settings, Arguments arguments,
               const CallOptions& options = {}) const;
  /// Does what `Compiled::call_into` does, for the function that `settings` select.
  void call_into(IntegerSettings settings, Outputs outputs, Arguments arguments,
                 const CallOptions& options = {}) const;
  /// Does what `Compiled::prepare` does, for the function that `settings` select.
  void prepare(IntegerSettings settings, Arguments arguments, Outputs outputs = {},
               const CallOptions& options = {}) const;

 private:
  friend class Runtime;
  explicit Configurable(std::shared_ptr<jit::Dispatcher> dispatcher);

  std::shared_ptr<jit::Dispatcher> dispatcher_;
};

}  // namespace dropjit
