#include "fuzz/laws.hpp"

#include <dropjit/dropjit.hpp>

#include <array>
#include <stdexcept>

#include "placeholders.hpp"

namespace dropjit::fuzz {
namespace {

Call as_it_is(const Program& program) { return {program, program.parameters()}; }

/// Batches the arguments from `first` on, in steps of `step`.
template <std::size_t first, std::size_t step>
Call batched(const Program& program) {
  constexpr std::int64_t members = 3;
  std::vector<ParameterType> parameters = program.parameters();
  std::vector<std::optional<int>> axes(parameters.size());
  for (std::size_t index = first; index < parameters.size(); index += step) {
    const auto [dtype, member] = parameters[index].type;
    Shape shape{members};
    for (const std::int64_t extent : member) shape.push_back(extent);
    parameters[index] = {{dtype, shape}};
    axes[index] = 0;
  }
  return {
      vmap(program, {.in_dims = axes, .randomness = Randomness::different, .batch_size = members}),
      parameters};
}

bool is_float(const Value& x) {
  const Encoding encoding = encoding_of(x.dtype());
  return encoding == Encoding::ieee_float || encoding == Encoding::bfloat;
}

/// Calls `transform` with the program as a function of its floating-point tensors alone, and with
/// those tensors.
template <class Transform>
Call differentiated(const Program& program, Transform transform) {
  const auto function = [program, transform](const Values& arguments) {
    std::vector<std::size_t> places;
    Values primals;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      if (program.parameters()[index].is_number || !is_float(arguments[index])) continue;
      places.push_back(index);
      primals.push_back(arguments[index]);
    }
    const auto of_primals = [&](const Values& given) {
      Values all = arguments;
      for (std::size_t index = 0; index < places.size(); ++index) all[places[index]] = given[index];
      return program(all);
    };
    return transform(of_primals, primals);
  };
  return {function, program.parameters()};
}

Call pushed_forward(const Program& program) {
  return differentiated(program, [](const Function& function, const Values& primals) {
    return jvp(function, primals, primals).tangents;
  });
}

Call pulled_back(const Program& program) {
  return differentiated(program, [](const Function& function, const Values& primals) {
    auto [cotangents, pullback] = vjp(function, primals);
    std::erase_if(cotangents, [](const Value& output) { return !is_float(output); });
    return pullback.call(cotangents);
  });
}

void check_reads_back(const Runtime& runtime, const std::string& text, Arguments arguments) {
  std::string again;
  try {
    again = runtime.jit(load(text)).program(arguments);
  } catch (const Error& error) {
    again = error.what();
  }
  if (again != text) throw std::logic_error("the text\n" + text + "reads back as\n" + again);
}

}  // namespace

std::span<const Use> uses() {
  static constexpr std::array<Use, 6> all = {{{"as it is", as_it_is},
                                              {"vmap of every argument", batched<0, 1>},
                                              {"vmap of the even arguments", batched<0, 2>},
                                              {"vmap of the odd arguments", batched<1, 2>},
                                              {"jvp", pushed_forward},
                                              {"vjp", pulled_back}}};
  return all;
}

void check_laws(const Program& program, const Use& use) {
  static const Runtime runtime({.cache = {.disk = false}, .threads = 4});
  try {
    const auto [function, parameters] = use.call(program);
    const std::vector<Argument> arguments = tools::placeholders(parameters);
    const Compiled specialized = runtime.jit(function);
    check_reads_back(runtime, specialized.program(arguments), arguments);
    specialized.source(arguments, Target::cpu());
    specialized.source(arguments, Target::cuda());
    runtime.jit(function, {.specialize = Specialize::never}).source(arguments, Target::cpu());
  } catch (const ValueError&) {
    return;
  } catch (const TypeError&) {
    return;
  }
}

}  // namespace dropjit::fuzz
