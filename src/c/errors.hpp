#pragma once

#include <dropjit/error.hpp>

#include <fmt/core.h>

#include <string>

namespace dropjit::c {

/// Wraps `fmt::vformat`, so that it is compiled in one source file only.
std::string message(fmt::string_view pattern, fmt::format_args values);

/// Throws `Exception` with a formatted message.
template <class Exception = ValueError, class... T>
[[noreturn]] void fail(fmt::format_string<const T&...> pattern, const T&... values) {
#if FMT_VERSION >= 100000
  throw Exception(message(pattern.get(), fmt::make_format_args(values...)));
#else
  throw Exception(message(pattern, fmt::make_format_args(values...)));
#endif
}

}  // namespace dropjit::c
