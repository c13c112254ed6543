// The public classes that wrap `Context` and `Dispatcher`. The queries of a `Compiled`, which
// launch no kernel, are in inspection.cpp.

#include <dropjit/runtime.hpp>

#include "jit/runtime/dispatcher.hpp"

namespace dropjit {

Runtime::Runtime(RuntimeOptions options) : Runtime(std::move(options), {}) {}

Runtime::Runtime(RuntimeOptions options, InterruptCheck check_interrupt)
    : context_(std::make_shared<jit::Context>(std::move(options), std::move(check_interrupt))) {}

Compiled Runtime::jit(Function function, JitOptions options) const {
  auto body = [function = std::move(function)](const Values& arguments, IntegerSettings) {
    return function.call(arguments);
  };
  return Compiled(std::make_shared<jit::Dispatcher>(
      context_, jit::Definition(std::move(body), std::move(options))));
}

Configurable Runtime::jit_configurable(Configure configure, JitOptions options) const {
  auto body = [configure = std::move(configure)](const Values& arguments,
                                                 IntegerSettings settings) {
    return configure(settings).call(arguments);
  };
  return Configurable(std::make_shared<jit::Dispatcher>(
      context_, jit::Definition(std::move(body), std::move(options))));
}

Stats Runtime::stats() const { return context_->stats(); }

int Runtime::threads() const { return context_->backends().threads(); }

Compiled::Compiled(std::shared_ptr<jit::Dispatcher> dispatcher)
    : dispatcher_(std::move(dispatcher)) {}

Tensors Compiled::call(Arguments arguments, const CallOptions& options) const {
  return dispatcher_->call({arguments, std::nullopt, options});
}

void Compiled::call_into(Outputs outputs, Arguments arguments, const CallOptions& options) const {
  dispatcher_->call({arguments, outputs, options});
}

void Compiled::prepare(Arguments arguments, Outputs outputs, const CallOptions& options) const {
  dispatcher_->prepare({arguments, jit::unless_empty(outputs), options});
}

Configurable::Configurable(std::shared_ptr<jit::Dispatcher> dispatcher)
    : dispatcher_(std::move(dispatcher)) {}

Tensors Configurable::call(IntegerSettings settings, Arguments arguments,
                           const CallOptions& options) const {
  return dispatcher_->call({arguments, std::nullopt, options, settings});
}

void Configurable::call_into(IntegerSettings settings, Outputs outputs, Arguments arguments,
                             const CallOptions& options) const {
  dispatcher_->call({arguments, outputs, options, settings});
}

void Configurable::prepare(IntegerSettings settings, Arguments arguments, Outputs outputs,
                           const CallOptions& options) const {
  dispatcher_->prepare({arguments, jit::unless_empty(outputs), options, settings});
}

}  // namespace dropjit
