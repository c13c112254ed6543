#include "jit/cpu/custom.hpp"

#include "jit/cpu/values.hpp"
#include "jit/emit/template.hpp"

namespace dropjit::jit::cpu {
namespace {

std::string print_function(const ScalarFunction& function, Helpers& helpers) {
  const Kernel& body = function.body;
  Block block = Block(body, helpers).of_columns(function.lanes, ".v");
  Block scalars(body, helpers);
  std::vector<std::string> parameters;
  for (Ref ref = 0; ref < function.operands.size(); ++ref) parameters.push_back(block.typed(ref));
  for (const Ref ref : slice(body, {&function.result, 1})) {
    if (body[ref].op == Op::operand || body[ref].op == Op::constant) continue;
    (body[ref].rate == Rate::element ? block : scalars).compute(ref);
  }
  const std::string result = block.value(function.result);
  return fill("llvm/function.ll", {{"name", function.name},
                                   {"type", type_name(body[function.result].type, function.lanes)},
                                   {"parameters", join(parameters)},
                                   {"body", scalars.text() + block.text()},
                                   {"result", result}});
}

}  // namespace

std::string print_custom(const FramedKernel& framed, const Processor& processor) {
  const CustomKernel& kernel = framed.kernel;
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  std::string words;
  const auto pass_word = [&](std::string_view type, const std::string& name) {
    words +=
        fill("llvm/custom_word.ll",
             {{"name", name}, {"type", std::string(type)}, {"word", text("{}", arguments.size())}});
    arguments.push_back(text("{} %{}", type, name));
  };
  for (const std::string& name : kernel.buffers) {
    parameters.push_back(text("ptr %{}", name));
    pass_word("ptr", name);
  }
  for (const auto& [name, value] : kernel.numbers) {
    parameters.push_back(text("i64 %{}", name));
    framed.generic ? pass_word("i64", name) : arguments.push_back(text("i64 {}", value));
  }

  Helpers helpers(processor);
  std::string functions;
  for (const ScalarFunction& function : kernel.functions)
    functions += print_function(function, helpers);
  Slots slots = kernel.slots;
  slots["parameters"] = join(parameters);
  std::string comment;
  for (const std::string& line : framed.comment) comment += "; " + line + "\n";
  return fill("llvm/custom.ll",
              {{"comment", comment},
               {"words", words},
               {"arguments", join(arguments)},
               {"skeleton", fill_text("of a custom kernel", kernel.skeleton, slots)},
               {"functions", functions},
               {"helpers", helpers.definitions()}});
}

}  // namespace dropjit::jit::cpu
