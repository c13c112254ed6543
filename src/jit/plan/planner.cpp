#include "jit/plan/planner.hpp"

#include "jit/graph/trace.hpp"
#include "jit/plan/lower.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// The checks on host scalar arguments. Those on constants are made here. Dead nodes count too.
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

/// None if a kernel is too large, or if they repeat each other's work too often. Neither is so once
/// the schedule has been `cut`.
std::optional<std::vector<Fusion>> fuse_all(const Graph& graph, const Schedule& schedule,
                                            const PlanRequest& request, bool cut) {
  constexpr std::size_t max_repeats = 16;
  Sizes sizes(graph, request.generic);
  std::size_t allowed = max_instructions;
  for (NodeId id = 0; id < graph.size(); ++id) {
    allowed += max_repeats * sizes.of_node(id, 0).instructions;
  }

  std::vector<Fusion> fusions;
  fusions.reserve(schedule.groups.size());
  std::size_t total = 0;
  for (const Group& group : schedule.groups) {
    fusions.push_back(fuse(graph, group, schedule, request, sizes, !cut));
    total += fusions.back().size.instructions;
    if (!cut && (!fusions.back().size.fits() || total > allowed)) return std::nullopt;
  }
  return fusions;
}

/// Whether no element of an argument is read after an output has overwritten it. Within a kernel
/// that holds only if it is read where it is written.
bool is_safe_in_place(const std::vector<Fusion>& fusions, const PlanRequest& request) {
  std::vector<bool> written(request.outputs.size());
  for (const Fusion& fusion : fusions) {
    std::vector<const Access*> writes(written.size());
    for (const Result& result : fusion.results) {
      const Access& access = fusion.accesses[result.access];
      const Word& address = access.location.address;
      if (address.source == Word::Source::output && !writes.empty())
        writes[address.index] = &access;
    }
    for (const Access& read : fusion.accesses) {
      const Word& address = read.location.address;
      if (read.kind != Access::Kind::load || address.source != Word::Source::argument) continue;
      const std::optional<std::size_t> output = request.overwritten_by[address.index];
      if (!output) continue;
      const Access* write = writes[*output];
      const bool in_step =
          write == nullptr || (write->kind == Access::Kind::store && write->offset == read.offset &&
                               write->location.packed == read.location.packed &&
                               is_key(write->location.dtype) == is_key(read.location.dtype));
      if (written[*output] || !in_step) return false;
    }
    for (std::size_t index = 0; index < writes.size(); ++index) {
      if (writes[index] != nullptr) written[index] = true;
    }
  }
  return true;
}

Description describe(const Graph& graph, const PlanRequest& request) {
  const auto numbers = [&](const Dims& dims) {
    if (!request.generic) return to_string(dims);
    return "[" + join(std::vector<std::string_view>(dims.size(), "?")) + "]";
  };
  std::vector<std::string> shapes;
  std::vector<std::string> strides;
  std::vector<DType> dtypes;
  for (const Argument& argument : request.arguments) {
    const Tensor* tensor = argument.tensor();
    const char* kind = is_key(argument.dtype()) ? "key" : "scalar";
    shapes.push_back(tensor != nullptr ? numbers(tensor->shape()) : kind);
    strides.push_back(tensor != nullptr ? numbers(tensor->strides()) : "-");
    dtypes.push_back(argument.dtype());
  }
  return {.program = std::string(request.name),
          .kernel = {},
          .shapes = join(shapes),
          .strides = join(strides),
          .dtypes = join(dtypes),
          .batching = graph.batching.empty() ? "none" : join(graph.batching, " within ")};
}

/// Stands for the part of that description that opens each kernel's text.
Fingerprint fingerprint_heading(const Graph& graph, const PlanRequest& request) {
  Hasher hasher;
  hasher.add(request.name, request.generic, graph.batching);
  for (const Argument& argument : request.arguments) {
    const Tensor* tensor = argument.tensor();
    hasher.add(argument.dtype(), tensor != nullptr ? 1 + tensor->rank() : 0);
    if (tensor != nullptr && !request.generic) hasher.add(tensor->shape());
  }
  return hasher.finish();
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
    : traced_(traced), request_(request), printer_(printer) {
  plan_.program = request.name;
  plan_.results = result_types(traced);
  plan_.checks = scalar_checks(traced);
  staged_ = stage_reductions(traced, request.fuse);

  for (Precautions precautions;;) {
    Schedule schedule = make_schedule(staged_, request, printer, precautions);
    auto fusions = fuse_all(staged_.graph, schedule, request, precautions.cut);
    if (!fusions) {
      precautions.cut = true;
    } else if (!precautions.protect_inputs && !is_safe_in_place(*fusions, request)) {
      precautions.protect_inputs = true;
    } else {
      fusions_ = std::move(*fusions);
      plan_.captured = std::move(schedule.captured);
      plan_.workspace_bytes = schedule.workspace_bytes;
      break;
    }
  }

  const Fingerprint heading = fingerprint_heading(traced, request);
  for (const Fusion& fusion : fusions_) {
    Hasher hasher;
    hasher.add(heading);
    plan_.steps.push_back(outline(staged_.graph, fusion, request, printer, hasher));
    fingerprints_.push_back(hasher.finish());
  }
}

PrintedStep Planner::print(std::size_t step) const {
  Description description = describe(traced_, request_);
  description.kernel = text("{} of {}", step + 1, fusions_.size());
  Kernel kernel = lower(staged_.graph, fusions_[step], request_, printer_);
  kernel.comment = {"program:  " + one_line(description.program), "shapes:   " + description.shapes,
                    "dtypes:   " + description.dtypes, "batching: " + description.batching};
  Printed printed = printer_.print(kernel);
  return {{std::move(description), std::move(printed.source)}, printed.scratch_bytes};
}

}  // namespace dropjit::jit
