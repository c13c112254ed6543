#include "jit/runtime/dispatcher.hpp"

#include "jit/cpu/llvm.hpp"
#include "jit/cpu/printer.hpp"
#include "jit/cpu/threads.hpp"
#include "jit/cuda/cuda.hpp"
#include "jit/float_mode.hpp"
#include "jit/graph/trace.hpp"
#include "jit/plan/planner.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text.hpp"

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
  ~Kernels() {
    if (many_.empty()) std::destroy(held_.begin(), held_.end());
  }

  /// Makes room for `count`. Called once.
  std::span<Held> resize(std::size_t count) {
    if (count > std::size(few_)) {
      many_.resize(count);
      return held_ = many_;
    }
    std::uninitialized_value_construct_n(few_, count);
    return held_ = {few_, count};
  }
  std::span<const Held> held() const { return held_; }

 private:
  union {
    Held few_[16];  // Making and destroying them all would be a tenth of a small call.
  };
  std::vector<Held> many_;
  std::span<Held> held_;
};

Dispatcher::Dispatcher(std::shared_ptr<Context> context, Body body, JitOptions options)
    : context_(std::move(context)), body_(std::move(body)), options_(std::move(options)) {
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

Plan Dispatcher::plan(const Graph& graph, const Request& request, const Signature& signature,
                      const Printer& printer, bool generic) const {
  return make_plan(graph,
                   {.name = options_.name,
                    .arguments = request.arguments,
                    .outputs = given_outputs(request),
                    .overwritten_by = signature.overwritten_by(),
                    .fuse = options_.fuse,
                    .generic = generic},
                   printer);
}

std::shared_ptr<Executable> Dispatcher::plan_call(const Request& request,
                                                  const Signature& signature,
                                                  const std::shared_ptr<const Graph>& graph,
                                                  bool hot) {
  const DefaultFloatMode float_mode;
  if (request.outputs) {
    check_output_types(options_.name, *request.outputs, jit::result_types(*graph));
  }
  const Printer& printer = context_->backend(signature.device()).printer();
  const bool generic = is_always_generic(request.arguments);
  const bool budgeted = !generic && !hot && options_.specialize == Specialize::automatic;
  const bool provisional = budgeted && !plans_.may_specialize(request, signature.device());
  Plan planned = plan(*graph, request, signature, printer, generic || provisional);
  if (budgeted && !provisional) {
    plans_.count_specialized(request, signature.device(), planned.steps.size());
  }
  return std::make_shared<Executable>(std::make_shared<const Plan>(std::move(planned)),
                                      provisional ? graph : nullptr);
}

std::shared_ptr<Executable> Dispatcher::resolve(const Request& request, const Signature& signature,
                                                Kernels& kernels, bool prepares) {
  // To prepare a call is to say that it is hot, so no later call stops to compile.
  std::shared_ptr<Executable> known = plans_.find(signature);
  const auto is_capturing = [&] {
    return context_->backend(signature.device()).is_capturing(request.options.stream);
  };
  const bool hot = prepares
                       ? !known || known->provisional
                       : known && known->provisional && !is_capturing() && known->becomes_hot();
  const bool is_new = !known || hot;
  if (is_new)
    known = plan_call(request, signature, known ? known->provisional : trace(request), hot);
  const Plan& plan = *known->plan;
  check_scalars(plan, request.arguments);
  check_captured(options_.name, plan.captured, given_outputs(request), signature.device());

  const std::span<std::shared_ptr<const Code>> held = kernels.resize(plan.steps.size());
  if (!is_new && hold_all(known->kernels, held, context_->cache())) return known;

  // The plan is new, or a kernel of it was evicted. Other threads may be reading the old record.
  if (!held.empty() && is_capturing()) {
    fail("{}: kernels cannot be loaded during a graph capture: call prepare before it",
         options_.name);
  }
  const DefaultFloatMode float_mode;
  auto loaded = std::make_shared<Executable>(known->plan, known->provisional);
  Backend& backend = context_->backend(signature.device());
  for (std::size_t index = 0; index < held.size(); ++index) {
    const std::shared_ptr<CachedKernel> kernel = context_->cache().load(plan.steps[index], backend);
    loaded->kernels.push_back(kernel);
    held[index] = kernel->code;
  }
  plans_.insert(signature, loaded);
  return loaded;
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
  const Plan& plan = *executable->plan;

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
  const cpu::Target cpu_target = context_->cpu_target(for_cpu ? target.name : "");
  const cpu::LlvmPrinter cpu_printer(cpu_target);
  const Plan planned = plan(*trace(request), request, signature,
                            for_cpu ? cpu_printer : cuda::printer(), is_always_generic(arguments));
  check_scalars(planned, arguments);

  std::unique_ptr<Compiler> compiler;
  if (compile) {
    compiler = for_cpu ? cpu::make_compiler(cpu_target) : cuda::make_compiler(target.name);
  }
  std::vector<KernelImage> images;
  images.reserve(planned.steps.size());
  for (const Step& step : planned.steps) {
    images.push_back({step.source, compile ? context_->cache().build(step, *compiler) : ""});
  }
  return images;
}

}  // namespace dropjit::jit
