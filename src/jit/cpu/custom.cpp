#include "jit/cpu/custom.hpp"

#include "jit/cpu/arithmetic.hpp"

namespace dropjit::jit::cpu {
namespace {

class CustomPrinter {
 public:
  CustomPrinter(const FramedKernel& framed, const Processor& processor)
      : framed_(framed), kernel_(framed.kernel), helpers_(processor) {}

  std::string print() {
    std::vector<std::string> parameters;
    parameters.reserve(kernel_.buffers.size() + kernel_.numbers.size());
    for (const std::string& name : kernel_.buffers) parameters.push_back(text("ptr %{}", name));
    std::vector<std::string> arguments = parameters;
    for (const auto& [name, value] : kernel_.numbers) {
      parameters.push_back(text("i64 %{}", name));
      arguments.push_back(framed_.generic ? parameters.back() : text("i64 {}", value));
    }
    for (const auto& [name, lanes] : kernel_.helpers) helpers_.function(name, lanes);
    Slots own = kernel_.slots;
    own["parameters"] = join(parameters);
    std::vector<Slot> shared;
    for (const auto& slot : own) {
      const std::string& text = slot.second;
      if (text.ends_with('\n')) {
        shared.emplace_back(slot.first, [&] { writer_.print_text(text, {shared}); });
      } else {
        shared.emplace_back(slot.first, text);
      }
    }

    const Slot slots[] = {{"comment", [&] { print_comment(); }},
                          {"launch_words", [&] { print_launch_words(); }},
                          {"arguments", join(arguments)},
                          {"skeleton", [&] { writer_.print_text(kernel_.skeleton, {shared}); }},
                          {"functions", [&] { print_functions(); }},
                          {"helpers", [&] { writer_.append(helpers_.definitions()); }}};
    writer_.print("custom.ll#kernel", {slots});
    return writer_.finish();
  }

 private:
  void print_comment() {
    for (const std::string& line : framed_.comment) writer_.line("; " + line);
  }

  void print_launch_words() {
    std::size_t word = 0;
    const auto load = [&](const std::string& name, const char* type) {
      const Slot slots[] = {{"name", "%" + name}, {"type", type}, {"word", word++}};
      writer_.print("memory.ll#launch_word", {slots});
    };
    for (const std::string& name : kernel_.buffers) load(name, "ptr");
    if (!framed_.generic) return;
    for (const CustomNumber& number : kernel_.numbers) load(number.name, "i64");
  }

  void print_functions() {
    for (const ScalarFunction& function : kernel_.functions) {
      const Kernel& body = function.body;
      Scope scope(body, writer_, helpers_, function.lanes);
      std::vector<std::string> parameters;
      parameters.reserve(function.operands.size());
      for (Ref ref = 0; ref < function.operands.size(); ++ref)
        parameters.push_back(scope.typed(ref));
      const auto print_body = [&] {
        for (const Ref ref : slice(body, {&function.result, 1})) {
          if (!body[ref].operands.empty()) print_arithmetic(scope, ref);
        }
        writer_.line("ret " + scope.typed(function.result));
      };
      writer_.append("\n");
      scope.print("custom.ll#function",
                  {{"name", function.name},
                   {"type", type_name(body[function.result].type, function.lanes)},
                   {"parameters", join(parameters)},
                   {"body", print_body}});
    }
  }

  const FramedKernel& framed_;
  const CustomKernel& kernel_;
  Writer writer_;
  Helpers helpers_;
};

}  // namespace

std::string print_custom(const FramedKernel& framed, const Processor& processor) {
  return CustomPrinter(framed, processor).print();
}

}  // namespace dropjit::jit::cpu
