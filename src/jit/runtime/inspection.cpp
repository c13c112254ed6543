// The questions that a `Compiled` answers about a call without running it.

#include <algorithm>

#include "jit/emit/dump.hpp"
#include "jit/graph/dump.hpp"
#include "jit/plan/dump.hpp"
#include "jit/plan/explain.hpp"
#include "jit/process/float_mode.hpp"
#include "jit/program/writer.hpp"
#include "jit/runtime/checks.hpp"
#include "jit/runtime/dispatcher.hpp"
#include "jit/text/format.hpp"

namespace dropjit {
namespace {

using namespace jit;

std::shared_ptr<const Graph> checked_trace(const Dispatcher& function, const CallRequest& request) {
  function.context().count_trace();
  std::shared_ptr<const Graph> graph = function.definition().trace(request);
  if (request.outputs) {
    check_output_types(function.definition().name(), *request.outputs, result_types(*graph));
  }
  return graph;
}

/// The request for a query. A call whose only tensors are keys takes its device from `CallOptions`,
/// but a query has no options. So in that case, a key on a GPU selects the device.
CallRequest request_for(Arguments arguments, Outputs outputs = {}) {
  CallRequest request{arguments, unless_empty(outputs)};
  const auto is_data = [](const Argument& each) { return each.tensor() && !is_key(each.dtype()); };
  if (request.outputs || std::ranges::any_of(arguments, is_data)) return request;
  for (const Argument& key : arguments) {
    if (key.tensor() && key.tensor()->device() != Device::cpu())
      request.options.device = key.tensor()->device();
  }
  return request;
}

Target default_target(Device device) {
  return device.kind == DeviceKind::cpu ? Target::cpu() : Target::cuda();
}

/// A call, traced and planned for a target: by default, for the kind of device that it is on.
struct Inspection {
  Inspection(const Dispatcher& function, const CallRequest& request,
             const std::optional<Target>& target)
      : signature(function.definition().name(), request),
        printer(function.context().backends().printer_for(
            target.value_or(default_target(signature.device())))),
        graph(checked_trace(function, request)),
        planner(*graph, function.definition().plan_request(request, signature), *printer) {
    check_scalars(planner.plan(), request.arguments);
  }

  std::size_t steps() const { return planner.plan().steps.size(); }

  DefaultFloatMode float_mode;
  Signature signature;
  std::unique_ptr<Printer> printer;
  std::shared_ptr<const Graph> graph;
  Planner planner;
};

}  // namespace

std::vector<TensorType> Compiled::result_types(Arguments arguments) const {
  return jit::result_types(*checked_trace(*dispatcher_, {arguments}));
}

std::string Compiled::program(Arguments arguments) const {
  const std::string& name = dispatcher_->definition().name();
  const Signature signature(name, request_for(arguments));  // Refuses what a call would.
  return write_program(*checked_trace(*dispatcher_, {arguments}), name);
}

std::vector<std::string> Compiled::source(Arguments arguments, const Target& target) const {
  const Inspection call(*dispatcher_, request_for(arguments), target);
  std::vector<std::string> texts;
  texts.reserve(call.steps());
  for (std::size_t step = 0; step < call.steps(); ++step) {
    texts.push_back(call.planner.print(step).text.source);
  }
  return texts;
}

std::vector<KernelImage> Compiled::build(Arguments arguments, const Target& target) const {
  const Inspection call(*dispatcher_, request_for(arguments), target);
  Context& context = dispatcher_->context();
  const std::unique_ptr<Compiler> compiler = context.backends().compiler_for(target);
  std::vector<KernelImage> images;
  for (std::size_t step = 0; step < call.steps(); ++step) {
    context.check_interrupt();
    const KernelText printed = call.planner.print(step).text;
    images.push_back({printed.source, context.cache().build(printed, *compiler)});
  }
  return images;
}

std::string Compiled::explain(Arguments arguments, Outputs outputs,
                              const std::optional<Target>& target) const {
  const CallRequest request = request_for(arguments, outputs);
  const Inspection call(*dispatcher_, request, target);
  check_call(call.planner.plan(), request, call.signature.device());
  return jit::explain(call.planner.details());
}

std::string Compiled::dump(Representation representation, Arguments arguments, Outputs outputs,
                           const std::optional<Target>& target) const {
  const CallRequest request = request_for(arguments, outputs);
  // Without planning, so that it also shows a graph that the planner fails on.
  if (representation == Representation::graph)
    return jit::dump(*checked_trace(*dispatcher_, request));
  const Inspection call(*dispatcher_, request, target);
  if (representation == Representation::plan) return jit::dump(call.planner.details());
  if (representation != Representation::kernel_ir) {
    fail("dump: there is no representation number {}", static_cast<int>(representation));
  }
  std::vector<std::string> kernels;
  kernels.reserve(call.steps());
  for (std::size_t step = 0; step < call.steps(); ++step) {
    const auto dump_one = [](const auto& kernel) { return jit::dump(kernel); };
    kernels.push_back(
        text("kernel {}\n{}", step + 1, std::visit(dump_one, call.planner.lower(step))));
  }
  return join(kernels, "\n");
}

}  // namespace dropjit
