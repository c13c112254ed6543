#include "jit/cuda/custom.hpp"

#include "jit/cuda/prelude.hpp"
#include "jit/cuda/spelling.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {
namespace {

std::string print_function(const ScalarFunction& function, Helpers& helpers) {
  const Kernel& body = function.body;
  Spelling names(body, helpers);
  std::vector<std::string> parameters;
  parameters.reserve(function.operands.size());
  for (Ref ref = 0; ref < function.operands.size(); ++ref) {
    parameters.push_back(text("{} {}", spell(body[ref].type), names[ref]));
  }
  std::string lines;
  for (const Ref ref : slice(body, {&function.result, 1})) {
    if (body[ref].op != Op::operand) lines += names.define(ref);
  }
  return fill("cuda/function.cu", {{"name", function.name},
                                   {"type", std::string(spell(body[function.result].type))},
                                   {"parameters", join(parameters)},
                                   {"body", lines},
                                   {"result", names[function.result]}});
}

}  // namespace

std::string print_custom(const FramedKernel& framed) {
  const CustomKernel& kernel = framed.kernel;
  Helpers helpers;
  for (const CustomHelper& helper : kernel.helpers) helpers.use(helper.name);
  std::vector<std::string> parameters;  // The parameters of `run_tile`.
  std::vector<std::string> arguments;
  for (std::size_t index = 0; index < kernel.buffers.size(); ++index) {
    const Scalar element = framed.elements[index];
    parameters.push_back(text("{}{}* {}", index < framed.operands ? "const " : "", spell(element),
                              kernel.buffers[index]));
    arguments.push_back(kernel.buffers[index]);
    if (element == Scalar::u64) helpers.use("upload");  // Keys may be in host memory.
  }
  std::vector<std::string> words = parameters;
  for (const auto& [name, value] : kernel.numbers) {
    parameters.push_back(text("i64 {}", name));
    arguments.push_back(framed.generic ? name : text("{}", value));
    if (framed.generic) words.push_back(parameters.back());
  }

  std::string functions;
  for (const ScalarFunction& function : kernel.functions)
    functions += print_function(function, helpers);
  Slots slots = kernel.slots;
  slots["parameters"] = join(parameters);
  const auto [x, y, z] = kernel.geometry.threads;
  return fill("cuda/custom.cu",
              {{"prelude", print_prelude(framed.comment, helpers.definitions())},
               {"threads", text("{}", x * y * z)},
               {"functions", functions},
               {"skeleton", fill_text("of a custom kernel", kernel.skeleton, slots)},
               {"parameters", join(words, ",\n")},
               {"arguments", join(arguments)}});
}

}  // namespace dropjit::jit::cuda
