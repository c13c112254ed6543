#include "jit/runtime/definition.hpp"

#include "jit/graph/trace.hpp"
#include "jit/process/float_mode.hpp"
#include "jit/tensor/shapes.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {

Definition::Definition(Body body, JitOptions options)
    : body_(std::move(body)), options_(std::move(options)) {
  if (options_.specialize == Specialize::always && !options_.dynamic_axes.empty()) {
    fail("{}: dynamic_axes cannot go with Specialize::always", options_.name);
  }
}

std::shared_ptr<const Graph> Definition::trace(const CallRequest& request) const {
  const DefaultFloatMode float_mode;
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

bool Definition::is_always_generic(std::span<const Argument> arguments) const {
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

PlanRequest Definition::plan_request(const CallRequest& request, const Signature& signature) const {
  return {.name = options_.name,
          .arguments = request.arguments,
          .outputs = request.given_outputs(),
          .overwritten_by = signature.overwritten_by(),
          .fuse = options_.fuse,
          .generic = is_always_generic(request.arguments)};
}

}  // namespace dropjit::jit
