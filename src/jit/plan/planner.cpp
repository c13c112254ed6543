#include "jit/plan/planner.hpp"

#include "jit/emit/verify.hpp"
#include "jit/graph/expand.hpp"
#include "jit/graph/trace.hpp"
#include "jit/graph/verify.hpp"
#include "jit/plan/description.hpp"
#include "jit/plan/in_place.hpp"
#include "jit/plan/lower.hpp"
#include "jit/plan/schedule.hpp"
#include "jit/plan/verify.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// Returns the checks on host scalar arguments, which each call must run. Checks on constants are
/// run here instead. The checks of dead nodes are included.
std::vector<ScalarCheck> scalar_checks(const Graph& graph) {
  std::vector<ScalarCheck> checks;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.primitive->check == nullptr) continue;
    const Node& operand = graph[node.operands[0]];
    if (operand.family() == Family::input && operand.type.weak) {
      checks.push_back(
          {graph.input_index(node.operands[0]), node.attributes.label, node.primitive->check});
    } else if (operand.family() == Family::constant) {
      node.primitive->check(node.attributes.label,
                            scalar_value(operand.type.dtype, operand.attributes.words[0]));
    }
  }
  return checks;
}

/// Builds the schedule's kernels. Returns nothing if a kernel is too large, or if the kernels
/// repeat each other's work too often. Neither can happen once the schedule has been `cut`.
std::optional<std::vector<PlannedKernel>> plan_kernels(const Graph& graph, const Schedule& schedule,
                                                       const PlanRequest& request,
                                                       const Printer& printer, bool cut) {
  constexpr std::size_t max_repeats = 16;
  Sizes sizes(graph, request.generic);
  std::size_t allowed = max_instructions;
  for (NodeId id = 0; id < graph.size(); ++id) {
    allowed += max_repeats * sizes.of_node(id, 0).instructions;
  }

  const Homes& homes = schedule.memory.homes;
  std::vector<PlannedKernel> kernels;
  kernels.reserve(schedule.kernels.size());
  std::size_t total = 0;
  for (const auto& jobs : schedule.kernels) {
    if (const auto* custom = std::get_if<CustomJob>(&jobs)) {
      kernels.emplace_back(bind_custom(graph, *custom, homes, request.generic, printer));
      continue;
    }
    Fusion fusion = fuse(graph, std::get<JobGroup>(jobs), homes, request, sizes, !cut);
    total += fusion.size.instructions;
    if (!cut && (!fusion.size.fits() || total > allowed)) return std::nullopt;
    kernels.emplace_back(std::move(fusion));
  }
  return kernels;
}

}  // namespace

std::vector<TensorType> result_types(const Graph& graph) {
  std::vector<TensorType> types;
  for (const NodeId output : graph.outputs) {
    types.push_back(tensor_type(graph[output].type));
    byte_count(types.back().dtype, types.back().shape);  // Refuses a size that overflows.
  }
  return types;
}

Planner::Planner(const Graph& traced, const PlanRequest& request, const Printer& printer)
    : traced_(traced), printer_(printer) {
  const std::shared_ptr<const Graph> expanded =
      expand_joints(traced, {printer.device_kind(), printer.cpu_threads()});
  const Graph& graph = expanded ? *expanded : traced;
  details_.request = request;
  details_.printer = &printer;
  details_.plan.program = request.name;
  details_.plan.results = result_types(graph);
  details_.plan.checks = scalar_checks(graph);
  details_.staged = stage(graph, request, printer);
  choose_kernels();
  outline_steps();
}

/// Tries without precautions first, since most programs need none.
void Planner::choose_kernels() {
  const PlanRequest& request = details_.request;
  for (Precautions precautions;;) {
    Schedule schedule = make_schedule(details_.staged, request, printer_, precautions);
    auto kernels =
        plan_kernels(details_.staged.graph, schedule, request, printer_, precautions.cut);
    if (!kernels) {
      precautions.cut = true;
    } else if (!precautions.protect_inputs && !is_safe_in_place(*kernels, request)) {
      precautions.protect_inputs = true;
    } else {
      details_.kernels = std::move(*kernels);
      details_.temporaries = std::move(schedule.memory.temporaries);
      details_.plan.captured = std::move(schedule.memory.captured);
      details_.plan.workspace_bytes = schedule.memory.workspace_bytes;
      return;
    }
  }
}

void Planner::outline_steps() {
  const Fingerprint common = fingerprint_heading(traced_, details_.request);
  for (const PlannedKernel& kernel : details_.kernels) {
    Hasher hasher;
    hasher.add(common, kernel.index());
    const auto* fusion = std::get_if<Fusion>(&kernel);
    Step step = fusion != nullptr
                    ? outline(details_.staged.graph, *fusion, details_.request, printer_, hasher)
                    : outline(std::get<CustomCall>(kernel), hasher);
    if (step.words.size() > max_words) {
      fail<Error>("the planner left a kernel with {} launch words", step.words.size());
    }
    details_.plan.steps.push_back(std::move(step));
    fingerprints_.push_back(hasher.finish());
  }
}

const PlanDetails& Planner::details() const {
  if (!std::exchange(is_verified_, true)) {
    verify(traced_);
    verify(details_);
  }
  return details_;
}

LoweredKernel Planner::lower(std::size_t step) const {
  const PlannedKernel& planned = details().kernels[step];
  const auto* fusion = std::get_if<Fusion>(&planned);
  LoweredKernel kernel =
      fusion != nullptr
          ? LoweredKernel(jit::lower(details_.staged.graph, *fusion, details_.request, printer_))
          : LoweredKernel(std::get<CustomCall>(planned).framed);
  std::visit([](const auto& each) { verify(each); }, kernel);
  return kernel;
}

PrintedStep Planner::print(std::size_t step) const {
  Description description = describe(traced_, details_.request);
  description.kernel = text("{} of {}", step + 1, details_.kernels.size());
  const auto print_one = [&](auto kernel) {
    kernel.comment = heading(description);
    return printer_.print(kernel);
  };
  Printed printed = std::visit(print_one, lower(step));
  return {{std::move(description), std::move(printed.source)}, printed.scratch_bytes};
}

}  // namespace dropjit::jit
