#pragma once

#include <dropjit/error.hpp>

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace dropjit::jit {

/// fmt is used header-only, so that the library needs none at run time. Its formatting code is
/// compiled once, behind this function, instead of once in every file.
std::string format_list(fmt::string_view pattern, fmt::format_args arguments);

/// The text of a checked format string.
template <class Checked>
fmt::string_view text_of(const Checked& pattern) {
#if FMT_VERSION >= 100000
  return pattern.get();
#else
  return pattern;
#endif
}

/// A value whose type has a `to_string` is formatted through that function.
template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else {
    return value;
  }
}

template <class... T>
using Pattern = fmt::format_string<decltype(printable(std::declval<const T&>()))...>;

/// `fmt::format`, which also prints shapes, dtypes and devices.
template <class... T>
std::string text(Pattern<T...> pattern, const T&... values) {
  return [&](const auto&... parts) {
    return format_list(text_of(pattern), fmt::make_format_args(parts...));
  }(printable(values)...);
}

/// Throws `Exception` with a formatted message.
template <class Exception = ValueError, class... T>
[[noreturn]] void fail(Pattern<T...> pattern, const T&... values) {
  throw Exception(text<T...>(pattern, values...));
}

/// The items of a range, formatted, with `separator` between them.
template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string joined;
  std::string_view between;
  for (const auto& item : items) {
    joined += text("{}{}", between, item);
    between = separator;
  }
  return joined;
}

/// `value` with each control character and backslash replaced by `?`, so that it is safe in a
/// one-line comment or message.
std::string one_line(std::string_view value);

}  // namespace dropjit::jit
