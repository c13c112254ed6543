#pragma once

#include <dropjit/compiled.hpp>
#include <dropjit/function.hpp>

#include <functional>
#include <memory>

namespace dropjit {

/// The most settings that a call of a `Configurable` may have.
inline constexpr std::size_t max_settings = 64;

/// Integers that are fixed in a trace, and mean what the function makes of them: an axis, a flag.
using Settings = ListView<std::int64_t>;

/// Gives the function to trace for these settings.
using Configure = std::function<Function(Settings settings)>;

/// A `Compiled` whose function depends on settings that come with each call. Other settings count
/// as another shape does: they are traced apart, and share the limits on plans and compiles.
class DROPJIT_API Configurable {
 public:
  /// As in `Compiled`.
  Tensors call(Settings settings, Arguments arguments, const CallOptions& options = {}) const;
  void call_into(Settings settings, Outputs outputs, Arguments arguments,
                 const CallOptions& options = {}) const;
  void prepare(Settings settings, Arguments arguments, Outputs outputs = {},
               const CallOptions& options = {}) const;

 private:
  friend class Runtime;
  explicit Configurable(std::shared_ptr<jit::Dispatcher> dispatcher);

  std::shared_ptr<jit::Dispatcher> dispatcher_;
};

}  // namespace dropjit
