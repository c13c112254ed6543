#include "jit/plan/description.hpp"

#include "jit/tensor/dtypes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {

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

std::vector<std::string> heading(const Description& description) {
  return {"program:  " + one_line(description.program), "shapes:   " + description.shapes,
          "dtypes:   " + description.dtypes, "batching: " + description.batching};
}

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

}  // namespace dropjit::jit
