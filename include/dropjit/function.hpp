#pragma once

/// @file
/// The wrapper for a function that dropjit traces.

#include <dropjit/value.hpp>

#include <functional>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

namespace dropjit {

namespace detail {

template <std::size_t>
using ValueAt = const Value&;

inline constexpr std::size_t max_parameters = 16;

template <class F, std::size_t... I>
constexpr bool takes(std::index_sequence<I...> /*parameters*/) {
  return std::is_invocable_v<F&, ValueAt<I>...>;
}

/// The fewest `Value`s that `F` can be called with, or more than `max_parameters` if none will do.
template <class F, std::size_t N = 0>
constexpr std::size_t arity() {
  if constexpr (N > max_parameters || takes<F>(std::make_index_sequence<N>())) {
    return N;
  } else {
    return arity<F, N + 1>();
  }
}

/// Appends every value in `result`, which is a value or any nesting of optionals, vectors, pairs,
/// tuples and arrays of values.
template <class R>
void flatten(const R& result, Values& values) {
  if constexpr (requires { result.has_value(); }) {
    if (result.has_value()) flatten(*result, values);
  } else if constexpr (requires { result.begin(); }) {
    for (const auto& part : result) flatten(part, values);
  } else if constexpr (requires { std::tuple_size<R>::value; }) {
    std::apply([&](const auto&... parts) { (flatten(parts, values), ...); }, result);
  } else {
    values.push_back(result);
  }
}

/// Throws `TypeError` unless the number of arguments equals the number of parameters.
DROPJIT_API void check_arity(std::size_t parameters, std::size_t arguments);

}  // namespace detail

/// A function from traced values to traced values. `Runtime::jit` compiles one, and transforms such
/// as `vmap` take and return one. A lambda or a function pointer converts to it implicitly.
class Function {
 public:
  /// Wraps a callable. The callable takes up to 16 `Value` parameters, or one `const Values&`. It
  /// returns a `Value`, or a pair, tuple, array, vector or optional of values. If it accepts
  /// several numbers of arguments, as with default arguments, it is called with the fewest.
  template <class F>
    requires(!std::is_same_v<F, Function> && (detail::arity<F>() <= detail::max_parameters ||
                                              std::is_invocable_v<F&, const Values&>))
  Function(F callable)
      : body_([callable = std::move(callable)](const Values& arguments) mutable {
          constexpr std::size_t arity = detail::arity<F>();
          Values results;
          if constexpr (arity > detail::max_parameters) {
            detail::flatten(callable(arguments), results);
          } else {
            detail::check_arity(arity, arguments.size());
            [&]<std::size_t... I>(std::index_sequence<I...>) {
              detail::flatten(callable(arguments[I]...), results);
            }(std::make_index_sequence<arity>());
          }
          return results;
        }) {}

  /// Calls the function inside a trace.
  Values call(const Values& arguments) const { return body_(arguments); }

  /// Does what `call` does, with the arguments passed one by one.
  template <std::convertible_to<Value>... Arguments>
  Values operator()(const Arguments&... arguments) const {
    return call({static_cast<const Value&>(arguments)...});
  }

 private:
  std::function<Values(const Values&)> body_;
};

}  // namespace dropjit
