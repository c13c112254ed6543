#pragma once

// A file of rules lists its operations by name:
//
//   const Operation elementary_operations[] = {{"exp", exp}, {"log", log}};
//
// How `apply_operation` calls a function follows from its parameters. A `Value` takes the next
// operand, `Values` take all that are left, any other type takes the next setting, and a
// `std::optional` may be absent.

#include <dropjit/function.hpp>
#include <dropjit/registry.hpp>

#include <optional>
#include <tuple>

#include "jit/graph/form.hpp"

namespace dropjit::rules {

/// The operands and settings of one `apply_operation`, handed out in order.
class Supply {
 public:
  Supply(std::string_view operation, const Values& operands, const std::vector<Setting>& settings)
      : operation_(operation), operands_(operands), settings_(settings) {}

  template <class T>
  T take() {
    if constexpr (requires(T maybe) { maybe.has_value(); }) {
      return next<typename T::value_type>(true);
    } else {
      return *next<T>(false);
    }
  }

  /// Throws `TypeError` if an operand or a setting has not been taken.
  void check_used_up() const;

 private:
  /// Defined for `Value` and `Values`, and for each type that a `Setting` holds.
  template <class T>
  std::optional<T> next(bool may_be_absent);

  std::string_view operation_;
  const Values& operands_;
  const std::vector<Setting>& settings_;
  std::size_t operands_taken_ = 0;
  std::size_t settings_taken_ = 0;
};

template <>
std::optional<Value> Supply::next(bool may_be_absent);
template <>
std::optional<Values> Supply::next(bool may_be_absent);

/// The dtype called `name`. Throws `TypeError` if no numeric dtype has that name.
DType dtype_named(std::string_view operation, const std::string& name);

/// An operation in the registry.
class Operation : public jit::Listed<Operation> {
 public:
  /// `function` must be a function that is not overloaded, or a lambda that captures nothing.
  template <class F>
  Operation(std::string_view name, F function) noexcept : Operation(name, +function, nullptr) {}

  std::string_view name() const { return name_; }
  Values apply(Supply& supply) const { return call_(function_, supply); }

 private:
  using Erased = void (*)();

  template <class Result, class... Parameters>
  Operation(std::string_view name, Result (*function)(Parameters...), std::nullptr_t) noexcept
      : name_(name),
        function_(reinterpret_cast<Erased>(function)),
        call_(call<Result, Parameters...>) {}

  template <class Result, class... Parameters>
  static Values call(Erased function, Supply& supply) {
    // Braces evaluate from left to right.
    const std::tuple<std::decay_t<Parameters>...> arguments{
        supply.take<std::decay_t<Parameters>>()...};
    supply.check_used_up();
    Values results;
    detail::flatten(std::apply(reinterpret_cast<Result (*)(Parameters...)>(function), arguments),
                    results);
    return results;
  }

  std::string_view name_;
  Erased function_;
  Values (*call_)(Erased function, Supply& supply);
};

}  // namespace dropjit::rules
