#include "jit/runtime/checks.hpp"

#include "jit/graph/trace.hpp"
#include "jit/process/float_mode.hpp"
#include "jit/tensor/overlap.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {

void check_output_types(std::string_view program, std::span<const Tensor> outputs,
                        std::span<const TensorType> results) {
  if (outputs.size() != results.size()) {
    fail<TypeError>("{}: the function has {} results, got {} outputs", program, results.size(),
                    outputs.size());
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Tensor& output = outputs[index];
    if (output.dtype() != results[index].dtype) {
      fail<TypeError>("{}: output {} must have dtype {}, got {}", program, index,
                      results[index].dtype, output.dtype());
    }
    if (output.shape() != results[index].shape) {
      fail("{}: output {} must have shape {}, got {}", program, index, results[index].shape,
           output.shape());
    }
    if (overlaps_itself(output)) {
      fail("{}: output {} overlaps itself: it has shape {} and strides {}", program, index,
           output.shape(), output.strides());
    }
  }
}

void check_scalars(const Plan& plan, std::span<const Argument> arguments) {
  for (const ScalarCheck& check : plan.checks) {
    // In the host's floating-point mode, comparing a NaN might trap, and a negative subnormal might
    // pass as 0.
    const DefaultFloatMode float_mode;
    const Argument& argument = arguments[check.argument];
    check.check(check.operation, scalar_value(argument.dtype(), argument.words()[0]));
  }
}

void check_call(const Plan& plan, const CallRequest& request, Device device) {
  check_scalars(plan, request.arguments);
  const std::span<const Tensor> outputs = request.given_outputs();
  for (const Tensor& tensor : plan.captured) {
    if (!is_usable_on(tensor, device)) {
      fail("{}: it captured a tensor on {}, but the call runs on {}", plan.program, tensor.device(),
           device);
    }
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (overlap(outputs[index], tensor) != Overlap::none) {
        fail("{}: output {} overlaps a captured tensor: pass that as an argument", plan.program,
             index);
      }
    }
  }
}

}  // namespace dropjit::jit
