#include "jit/runtime/dispatcher.hpp"

#include "jit/cpu/llvm.hpp"
#include "jit/cpu/printer.hpp"
#include "jit/cpu/threads.hpp"
#include "jit/cuda/cuda.hpp"
#include "jit/graph/trace.hpp"
#include "jit/plan/planner.hpp"
#include "jit/process/float_mode.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

std::span<const Tensor> given_outputs(const Request& request) {
  return request.outputs.value_or(std::span<const Tensor>());
}

void check_scalars(const Plan& plan, std::span<const Argument> arguments) {
  for (const ScalarCheck& check : plan.checks) {
    // In the host's mode, comparing a NaN might trap, and a negative subnormal might pass as 0.
    const DefaultFloatMode float_mode;
    const Argument& argument = arguments[check.argument];
    check.check(check.operation, scalar_value(argument.dtype(), argument.words()[0]));
  }
}

/// The checks that a plan needs on every call.
void check_call(const Plan& plan, const Request& request, Device device) {
  check_scalars(plan, request.arguments);
  check_captured(plan.program, plan.captured, given_outputs(request), device);
}

/// Takes hold of each kernel's code. False if any has been evicted.
bool hold_all(std::span<const std::weak_ptr<CachedKernel>> kernels,
              std::span<std::shared_ptr<const Code>> held, KernelCache& cache) {
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    std::shared_ptr<CachedKernel> kernel = kernels[index].lock();
    if (!kernel) return false;
    cache.touch(*kernel);
    const Code* code = kernel->code.get();
    held[index] = {std::move(kernel), code};  // Spares the code's own count two atomic steps.
  }
  return true;
}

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

/// Holds a call's kernels, so that eviction cannot unload them. Short plans need no allocation.
class Dispatcher::Kernels {
 public:
  using Held = std::shared_ptr<const Code>;

  Kernels() {}  // Leaves `few_` unconstructed.
  Kernels(const Kernels&) = delete;
  Kernels& operator=(const Kernels&) = delete;
  ~Kernels() { clear(); }

  /// Lets go of what it held, and makes room for `count`.
  std::span<Held> resize(std::size_t count) {
    clear();
    if (count > std::size(few_)) {
      many_.resize(count);
      return held_ = many_;
    }
    std::uninitialized_value_construct_n(few_, count);
    return held_ = {few_, count};
  }
  std::span<const Held> held() const { return held_; }

 private:
  void clear() {
    if (many_.empty()) std::destroy(held_.begin(), held_.end());
    many_.clear();
    held_ = {};
  }

  union {
    Held few_[16];  // Making and destroying them all would be a tenth of a small call.
  };
  std::vector<Held> many_;
  std::span<Held> held_;
};

Dispatcher::Dispatcher(std::shared_ptr<Context> context, Body body, JitOptions options)
    : context_(std::move(context)),
      body_(std::move(body)),
      options_(std::move(options)),
      plans_(context_->plans()) {
  if (options_.specialize == Specialize::always && !options_.dynamic_axes.empty()) {
    fail("{}: dynamic_axes cannot go with Specialize::always", options_.name);
  }
}

std::shared_ptr<const Graph> Dispatcher::trace(const Request& request) {
  const DefaultFloatMode float_mode;
  context_->count_trace();
  Trace trace(Trace::Kind::root);
  Values inputs;
  for (const Argument& argument : request.arguments) {
    const Tensor* tensor = argument.tensor();
    inputs.push_back(trace.input(
        tensor != nullptr ? traced_type(*tensor)
                          : Type{.dtype = argument.dtype(), .weak = !is_key(argument.dtype())}));
  }
  const Values results = body_(inputs, request.settings);
  if (results.size() > max_arguments) {
    fail("{}: {} results are past the limit of {}", options_.name, results.size(), max_arguments);
  }
  return trace.finish(results);
}

bool Dispatcher::is_always_generic(std::span<const Argument> arguments) const {
  for (const auto& [argument, axis] : options_.dynamic_axes) {
    if (argument >= arguments.size() || arguments[argument].tensor() == nullptr) {
      fail("{}: dynamic_axes names argument {}, which is not a tensor of this call", options_.name,
           argument);
    }
    normalize_axis(text("{}: dynamic_axes of argument {}", options_.name, argument), axis,
                   traced_type(*arguments[argument].tensor()).shape.size());
  }
  return options_.specialize == Specialize::never || !options_.dynamic_axes.empty();
}

PlanRequest Dispatcher::plan_request(const Request& request, const Signature& signature) const {
  return {.name = options_.name,
          .arguments = request.arguments,
          .outputs = given_outputs(request),
          .overwritten_by = signature.overwritten_by(),
          .fuse = options_.fuse,
          .generic = is_always_generic(request.arguments)};
}

std::shared_ptr<Executable> Dispatcher::build(const Request& request, const Signature& signature,
                                              const Executable* known, bool hot, Kernels& kernels) {
  const DefaultFloatMode float_mode;
  const std::shared_ptr<const Graph> graph =
      known != nullptr ? std::make_shared<Graph>(known->graph->unpack()) : trace(request);
  if (request.outputs) {
    check_output_types(options_.name, *request.outputs, jit::result_types(*graph));
  }
  Backend& backend = context_->backend(signature.device());
  PlanRequest wanted = plan_request(request, signature);

  const std::int64_t hot_after = calls_until_hot(*graph);
  Fit fit = wanted.generic ? Fit::generic : Fit::specialized;
  std::optional<CallKind> kind;  // Set if the call is charged to the budgets.
  if (known != nullptr && !hot) {
    fit = known->fit;
  } else if (!hot && !wanted.generic && options_.specialize == Specialize::automatic) {
    kind.emplace(*graph, wanted, signature.device().kind);
    if (!budget_.allows(kind->arguments, kind->layout) ||
        !context_->budget().allows(kind->operations, kind->layout)) {
      if (context_->budget().count_miss(kind->layout) < hot_after) fit = Fit::provisional;
      kind.reset();
    }
  }
  wanted.generic = fit != Fit::specialized;

  const Planner planner(*graph, wanted, backend.printer());
  const std::size_t steps = planner.plan().steps.size();
  check_call(planner.plan(), request, signature.device());
  if (steps > 0 && backend.is_capturing(request.options.stream)) {
    fail("{}: kernels cannot be loaded during a graph capture: call prepare before it",
         options_.name);
  }
  if (kind) {
    budget_.charge(kind->arguments, kind->layout, steps);
    context_->budget().charge(kind->operations, kind->layout, steps);
  }

  auto built = std::make_shared<Executable>(
      planner.plan(), known != nullptr ? known->graph : std::make_shared<PackedGraph>(*graph), fit,
      hot_after);
  const std::span<std::shared_ptr<const Code>> held = kernels.resize(steps);
  for (std::size_t step = 0; step < steps; ++step) {
    const auto [kernel, scratch_bytes] = context_->load(planner, step, backend);
    built->plan.steps[step].geometry.scratch_bytes = scratch_bytes;
    built->kernels.push_back(kernel);
    held[step] = kernel->code;
  }
  plans_.insert(signature, built);
  return built;
}

std::shared_ptr<Executable> Dispatcher::resolve(const Request& request, const Signature& signature,
                                                Kernels& kernels, bool prepares) {
  // To prepare a call is to say that it is hot, so no later call stops to compile.
  std::shared_ptr<Executable> known = plans_.find(signature);
  if (!known) return build(request, signature, nullptr, prepares, kernels);

  const auto is_capturing = [&] {
    return context_->backend(signature.device()).is_capturing(request.options.stream);
  };
  const bool hot =
      known->fit == Fit::provisional && (prepares || (!is_capturing() && known->becomes_hot()));
  if (!hot) {
    check_call(known->plan, request, signature.device());
    if (hold_all(known->kernels, kernels.resize(known->kernels.size()), context_->cache())) {
      return known;
    }
  }
  return build(request, signature, known.get(), hot, kernels);
}

Tensors Dispatcher::call(const Request& request) {
  std::optional<cpu::TeamScope> team;
  if (const std::optional<int> size = request.options.openmp_team) {
    if (*size < 1) fail("{}: openmp_team must be at least 1, got {}", options_.name, *size);
    team.emplace(*size);
  }
  const Signature signature(options_.name, request);
  Kernels kernels;
  const std::shared_ptr<Executable> executable = resolve(request, signature, kernels, false);
  const Plan& plan = executable->plan;

  Backend& backend = context_->backend(signature.device());
  Tensors results;
  if (!request.outputs) results = allocate_results(plan, backend, request.options.stream);
  backend.run({.plan = plan,
               .code = kernels.held(),
               .arguments = request.arguments,
               .captured = plan.captured,
               .outputs = request.outputs.value_or(results),
               .stream = request.options.stream});
  context_->count_launches(plan.steps.size());
  return results;
}

void Dispatcher::prepare(const Request& request) {
  Kernels kernels;
  resolve(request, Signature(options_.name, request), kernels, true);
}

std::vector<TensorType> Dispatcher::result_types(std::span<const Argument> arguments) {
  return jit::result_types(*trace({arguments}));
}

std::vector<KernelImage> Dispatcher::images(std::span<const Argument> arguments,
                                            const Target& target, bool compile) {
  const DefaultFloatMode float_mode;
  const Request request{arguments};
  const Signature signature(options_.name, request);
  const bool for_cpu = target.kind == DeviceKind::cpu;
  const cpu::Processor cpu_target = context_->cpu_target(for_cpu ? target.name : "");
  const cpu::LlvmPrinter cpu_printer(cpu_target);
  const std::shared_ptr<const Graph> graph = trace(request);
  const Planner planner(*graph, plan_request(request, signature),
                        for_cpu ? cpu_printer : cuda::printer());
  check_scalars(planner.plan(), arguments);

  std::unique_ptr<Compiler> compiler;
  if (compile) {
    compiler = for_cpu ? cpu::make_compiler(cpu_target) : cuda::make_compiler(target.name);
  }
  std::vector<KernelImage> images;
  for (std::size_t step = 0; step < planner.plan().steps.size(); ++step) {
    if (compile) context_->check_interrupt();
    const KernelText printed = planner.print(step).text;
    images.push_back({printed.source, compile ? context_->cache().build(printed, *compiler) : ""});
  }
  return images;
}

}  // namespace dropjit::jit
