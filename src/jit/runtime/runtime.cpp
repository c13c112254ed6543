// The public faces of `Context` and `Dispatcher`.

#include <dropjit/runtime.hpp>

#include "jit/runtime/dispatcher.hpp"

namespace dropjit {

Runtime::Runtime(RuntimeOptions options) : Runtime(std::move(options), {}) {}

Runtime::Runtime(RuntimeOptions options, InterruptCheck check_interrupt)
    : context_(std::make_shared<jit::Context>(std::move(options), std::move(check_interrupt))) {}

Compiled Runtime::jit(Function function, JitOptions options) const {
  auto body = [function = std::move(function)](const Values& arguments, jit::Settings) {
    return function.call(arguments);
  };
  return Compiled(std::make_shared<jit::Dispatcher>(context_, std::move(body), std::move(options)));
}

Stats Runtime::stats() const { return context_->stats(); }

int Runtime::threads() const { return context_->threads(); }

Compiled::Compiled(std::shared_ptr<jit::Dispatcher> dispatcher)
    : dispatcher_(std::move(dispatcher)) {}

Tensors Compiled::call(Arguments arguments, const CallOptions& options) const {
  return dispatcher_->call({arguments, std::nullopt, options});
}

void Compiled::call_into(Outputs outputs, Arguments arguments, const CallOptions& options) const {
  dispatcher_->call({arguments, outputs, options});
}

void Compiled::prepare(Arguments arguments, Outputs outputs, const CallOptions& options) const {
  jit::Request request{arguments, std::nullopt, options};
  if (!outputs.empty()) request.outputs = outputs;
  dispatcher_->prepare(request);
}

std::vector<TensorType> Compiled::result_types(Arguments arguments) const {
  return dispatcher_->result_types(arguments);
}

std::vector<std::string> Compiled::source(Arguments arguments, const Target& target) const {
  std::vector<std::string> texts;
  for (KernelImage& image : dispatcher_->images(arguments, target, false)) {
    texts.push_back(std::move(image.source));
  }
  return texts;
}

std::vector<KernelImage> Compiled::build(Arguments arguments, const Target& target) const {
  return dispatcher_->images(arguments, target, true);
}

}  // namespace dropjit
