// The C functions that a `dropjit_body` calls to make and combine traced values.

#include <dropjit/transforms.hpp>

#include "c/conversions.hpp"
#include "c/function_handle.hpp"
#include "c/lists.hpp"
#include "c/scope.hpp"
#include "c/status.hpp"

namespace dropjit::c {
namespace {

/// Runs `step` in the current scope. If it fails, `results` is zeroed, since a body may carry on
/// after a failure. It is not zeroed beforehand, because the same array may hold the operands.
template <class T, class Step>
dropjit_status in_scope(std::string_view function, const Room<T>& results, const Step& step) {
  const dropjit_status status = guarded([&] { step(Scope::current(function)); });
  if (status != DROPJIT_OK) results.clear();
  return status;
}

Values read_values(const Scope& scope, const Parameter& parameter, const dropjit_value* handles,
                   std::int32_t count) {
  return scope.values(parameter, read_list(parameter, handles, count));
}

/// Returns a copy, which stays valid even if the function's own body destroys the handle.
Function read_function(std::string_view name, const dropjit_function* function) {
  return required({name, "function"}, function).function;
}

Value constant_value(const Argument& constant) {
  const auto [first, second] = constant.words();
  if (constant.tensor() != nullptr) {
    fail<TypeError>(
        "constant: it takes a host scalar or one key on the host: pass a tensor as an argument");
  }
  switch (constant.dtype()) {
    case DType::boolean: return first != 0;
    case DType::int64: return static_cast<std::int64_t>(first);
    case DType::float64: return std::bit_cast<double>(first);
    default: return Key(first, second);
  }
}

Values apply_by_name(const Scope& scope, std::string_view name,
                     std::span<const dropjit_value> operands,
                     std::span<const dropjit_setting> settings) {
  Values values;
  for (const dropjit_value operand : operands) {
    values.push_back(operand != 0 ? scope.value({name, "operands", values.size()}, operand)
                                  : Value());
  }
  std::vector<Setting> fixed;
  for (const dropjit_setting& setting : settings) {
    fixed.push_back(read_setting({name, "settings", fixed.size()}, setting));
  }
  return apply_operation(name, values, fixed);
}

/// Makes `pullback` throw unless `scope` is still open on the calling thread. A pullback reads the
/// values of the scope that made it, and only that scope's thread may touch them.
Function confined_to(const Scope& scope, Function pullback) {
  return [id = scope.id(), pullback = std::move(pullback)](const Values& cotangents) {
    if (!Scope::is_open(id)) {
      fail("pullback: the body that called dropjit_vjp has returned, or runs on another thread");
    }
    return pullback.call(cotangents);
  };
}

}  // namespace
}  // namespace dropjit::c

dropjit_status dropjit_constant(const dropjit_argument* constant, dropjit_value* value) {
  using namespace dropjit::c;
  const Room<dropjit_value> room{value, 1, nullptr};
  return in_scope("constant", room, [&](Scope& scope) {
    const Parameter parameter{"constant", "constant"};
    const dropjit::Value made =
        constant_value(read_argument(parameter, required(parameter, constant)));
    room.write({"constant", "value"}, scope.handles({made}));
  });
}

dropjit_status dropjit_value_type(dropjit_value value, dropjit_type* type) {
  using namespace dropjit::c;
  const Room<dropjit_type> room{type, 1, nullptr};
  return in_scope("value_type", room, [&](const Scope& scope) {
    const dropjit::Value found = scope.value({"value_type", "value"}, value);
    room.write({"value_type", "type"}, {describe_type(found.dtype(), found.shape())});
  });
}

dropjit_status dropjit_apply(const char* name, const dropjit_value* operands, int32_t operand_count,
                             const dropjit_setting* settings, int32_t setting_count,
                             dropjit_value* results, int32_t capacity, int32_t* count) {
  using namespace dropjit::c;
  const Room<dropjit_value> room{results, capacity, count};
  return in_scope("apply", room, [&](Scope& scope) {
    required({"apply", "name"}, name);
    const dropjit::Values made =
        apply_by_name(scope, name, read_list({name, "operands"}, operands, operand_count),
                      read_list({name, "settings"}, settings, setting_count));
    room.write({name, "results"}, scope.handles(made));
  });
}

dropjit_status dropjit_apply_function(const dropjit_function* function,
                                      const dropjit_value* arguments, int32_t argument_count,
                                      dropjit_value* results, int32_t capacity, int32_t* count) {
  using namespace dropjit::c;
  constexpr std::string_view name = "apply_function";
  const Room<dropjit_value> room{results, capacity, count};
  return in_scope(name, room, [&](Scope& scope) {
    const dropjit::Values given =
        read_values(scope, {name, "arguments"}, arguments, argument_count);
    room.write({name, "results"}, scope.handles(read_function(name, function).call(given)));
  });
}

dropjit_status dropjit_vjp(const dropjit_function* function, const dropjit_value* primals,
                           int32_t primal_count, dropjit_value* results, int32_t capacity,
                           int32_t* count, dropjit_function** pullback) {
  using namespace dropjit::c;
  if (pullback != nullptr) *pullback = nullptr;
  const Room<dropjit_value> room{results, capacity, count};
  return in_scope("vjp", room, [&](Scope& scope) {
    required({"vjp", "pullback"}, pullback);
    const dropjit::Values given = read_values(scope, {"vjp", "primals"}, primals, primal_count);
    const dropjit::Vjp forward = vjp(read_function("vjp", function), given);
    room.write({"vjp", "results"}, scope.handles(forward.outputs));
    *pullback = new dropjit_function{confined_to(scope, forward.pullback)};
  });
}

dropjit_status dropjit_return(const dropjit_value* results, int32_t result_count) {
  using namespace dropjit::c;
  return guarded([&] {
    Scope& scope = Scope::current("return");
    scope.set_results(read_values(scope, {"return", "results"}, results, result_count));
  });
}

dropjit_status dropjit_operation_names(char* text, size_t capacity, size_t* length) {
  using namespace dropjit::c;
  return guarded([&] {
    std::string lines;
    for (const std::string& name : dropjit::operation_names()) lines.append(name).append("\n");
    write_text("operation_names", lines, text, capacity, length);
  });
}
