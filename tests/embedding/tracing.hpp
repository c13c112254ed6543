#pragma once

// RAII handles and shorthands for tracing through the C interface. They add no checks of their own.

#include <functional>
#include <memory>
#include <span>

#include "embedding/views.hpp"

namespace test {

using Handles = std::vector<dropjit_value>;
using Body = std::function<dropjit_status(const Handles& arguments)>;
using CFunction = std::shared_ptr<dropjit_function>;
using CCompiled = std::shared_ptr<dropjit_compiled>;

inline std::int32_t length(const auto& list) { return static_cast<std::int32_t>(list.size()); }

inline CFunction owned(dropjit_function* function) { return {function, dropjit_function_destroy}; }

/// The function owns a copy of `body`, so the sanitizers see a release that is early or missing.
inline CFunction c_function(std::int32_t parameters, const Body& body) {
  const auto trace = [](void* context, const dropjit_value* arguments, std::int32_t count) {
    return (*static_cast<Body*>(context))({arguments, arguments + count});
  };
  const auto release = [](void* context) { delete static_cast<Body*>(context); };
  dropjit_function* function = nullptr;
  dropjit_function_create(trace, parameters, new Body(body), release, &function);
  return owned(function);
}

inline CFunction c_vmap(const CFunction& function, const dropjit_vmap_options* options = nullptr) {
  dropjit_function* batched = nullptr;
  dropjit_vmap(function.get(), options, &batched);
  return owned(batched);
}

inline CCompiled c_jit(dropjit_runtime* runtime, const CFunction& function) {
  dropjit_compiled* compiled = nullptr;
  dropjit_jit(runtime, function.get(), nullptr, &compiled);
  return {compiled, dropjit_compiled_destroy};
}

inline dropjit_argument real(double number) {
  return {.kind = DROPJIT_ARGUMENT_REAL, .real = number};
}

inline dropjit_setting flag(bool on) { return {.kind = DROPJIT_SETTING_BOOL, .integer = on}; }
inline dropjit_setting integer(std::int64_t number) {
  return {.kind = DROPJIT_SETTING_INTEGER, .integer = number};
}
inline dropjit_setting string(const char* text) {
  return {.kind = DROPJIT_SETTING_STRING, .string = text};
}
template <std::int64_t... Numbers>
dropjit_setting list() {
  static constexpr std::int64_t numbers[] = {Numbers...};
  return {.kind = DROPJIT_SETTING_LIST, .count = sizeof...(Numbers), .list = numbers};
}

inline dropjit_value constant(const dropjit_argument& argument) {
  dropjit_value value = 0;
  dropjit_constant(&argument, &value);
  return value;
}

/// An operation that has one result.
inline dropjit_value op(const char* name, const Handles& operands,
                        const std::vector<dropjit_setting>& settings = {}) {
  dropjit_value result = 0;
  dropjit_apply(name, operands.data(), length(operands), settings.data(), length(settings), &result,
                1, nullptr);
  return result;
}

inline Handles applied(const CFunction& function, const Handles& arguments, std::size_t count = 1) {
  Handles results(count);
  dropjit_apply_function(function.get(), arguments.data(), length(arguments), results.data(),
                         length(results), nullptr);
  return results;
}

/// The pullback of a function that has one result.
inline CFunction pullback_of(const CFunction& function, const Handles& primals) {
  dropjit_value result = 0;
  dropjit_function* pullback = nullptr;
  dropjit_vjp(function.get(), primals.data(), length(primals), &result, 1, nullptr, &pullback);
  return owned(pullback);
}

inline dropjit_status give(const Handles& results) {
  return dropjit_return(results.data(), length(results));
}

inline std::string c_call(const CCompiled& compiled, const std::vector<dropjit_argument>& arguments,
                          const std::vector<const DLTensor*>& outputs,
                          const dropjit_call_options* options = nullptr) {
  return outcome(dropjit_call(compiled.get(), arguments.data(), length(arguments), outputs.data(),
                              length(outputs), options));
}

}  // namespace test
