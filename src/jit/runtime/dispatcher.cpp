#include "jit/runtime/dispatcher.hpp"

#include "jit/process/float_mode.hpp"
#include "jit/runtime/checks.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

Tensors allocate_results(const Plan& plan, Backend& backend, void* stream) {
  Tensors results;
  results.reserve(plan.results.size());
  for (const auto& [dtype, shape] : plan.results) {
    std::shared_ptr<void> memory = backend.allocate(byte_count(dtype, shape), stream);
    void* data = memory.get();
    results.emplace_back(data, dtype, shape,
                         ViewOptions{.device = backend.device(), .owner = std::move(memory)});
  }
  return results;
}

}  // namespace

Dispatcher::Dispatcher(std::shared_ptr<Context> context, Definition definition)
    : context_(std::move(context)),
      definition_(std::move(definition)),
      plans_(context_->plans()),
      specializer_(context_->budget()) {}

Tensors Dispatcher::call(const CallRequest& request) {
  if (const std::optional<int> team = request.options.openmp_team; team && *team < 1) {
    fail("{}: openmp_team must be at least 1, got {}", definition_.name(), *team);
  }
  const Signature signature(definition_.name(), request);
  HeldKernels kernels;
  const std::shared_ptr<Executable> executable = resolve(request, signature, kernels, false);
  const Plan& plan = executable->plan;
  Backend& backend = context_->backends().of(signature.device());

  Tensors results;
  if (!request.outputs) results = allocate_results(plan, backend, request.options.stream);
  backend.run({.plan = plan,
               .code = kernels.held(),
               .arguments = request.arguments,
               .captured = plan.captured,
               .outputs = request.outputs.value_or(results),
               .stream = request.options.stream,
               .openmp_team = request.options.openmp_team.value_or(0)});
  context_->count_launches(plan.steps.size());
  return results;
}

void Dispatcher::prepare(const CallRequest& request) {
  HeldKernels kernels;
  resolve(request, Signature(definition_.name(), request), kernels, true);
}

std::shared_ptr<Executable> Dispatcher::resolve(const CallRequest& request,
                                                const Signature& signature, HeldKernels& kernels,
                                                bool prepares) {
  // Preparing a call marks it as hot at once, so that no later call stops to compile.
  std::shared_ptr<Executable> known = plans_.find(signature);
  if (!known) return build(request, signature, nullptr, prepares, kernels);

  const auto is_capturing = [&] {
    return context_->backends().of(signature.device()).is_capturing(request.options.stream);
  };
  const bool hot =
      known->fit == Fit::provisional && (prepares || (!is_capturing() && known->becomes_hot()));
  if (!hot) {
    check_call(known->plan, request, signature.device());
    if (kernels.hold_all(known->kernels, context_->cache())) return known;
  }
  return build(request, signature, known.get(), hot, kernels);
}

std::shared_ptr<Executable> Dispatcher::build(const CallRequest& request,
                                              const Signature& signature, const Executable* known,
                                              bool hot, HeldKernels& kernels) {
  const DefaultFloatMode float_mode;
  if (known == nullptr) context_->count_trace();
  const std::shared_ptr<const Graph> graph = known != nullptr
                                                 ? std::make_shared<Graph>(known->graph->unpack())
                                                 : definition_.trace(request);
  if (request.outputs)
    check_output_types(definition_.name(), *request.outputs, result_types(*graph));
  Backend& backend = context_->backends().of(signature.device());

  PlanRequest wanted = definition_.plan_request(request, signature);
  Specializer::Choice choice{wanted.generic ? Fit::generic : Fit::specialized};
  if (known != nullptr && !hot) {
    choice.fit = known->fit;
  } else if (!hot && !wanted.generic && definition_.specialize() == Specialize::automatic) {
    choice = specializer_.choose(*graph, wanted, signature.device().kind);
  }
  wanted.generic = choice.fit != Fit::specialized;

  const Planner planner(*graph, wanted, backend.printer());
  const std::size_t steps = planner.plan().steps.size();
  check_call(planner.plan(), request, signature.device());
  if (steps > 0 && backend.is_capturing(request.options.stream)) {
    fail("{}: kernels cannot be loaded during a graph capture: call prepare before it",
         definition_.name());
  }
  specializer_.charge(choice, steps);

  auto built = std::make_shared<Executable>(
      planner.plan(), known != nullptr ? known->graph : std::make_shared<PackedGraph>(*graph),
      choice.fit, calls_until_hot(*graph));
  const std::span<HeldKernels::Held> held = kernels.resize(steps);
  for (std::size_t step = 0; step < steps; ++step) {
    const auto [kernel, scratch_bytes] = context_->load(planner, step, backend);
    built->plan.steps[step].geometry.scratch_bytes += scratch_bytes;
    built->kernels.push_back(kernel);
    held[step] = kernel->code;
  }
  plans_.insert(signature, built);
  return built;
}

}  // namespace dropjit::jit
