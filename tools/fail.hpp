#pragma once

#include <dropjit/error.hpp>

#include <fmt/core.h>

#include <utility>

namespace dropjit::tools {

/// Throws `Exception` with a formatted message. A `ValueError` makes the command exit with status
/// 2, for a bad argument, and any other exception with status 1.
template <class Exception = ValueError, class... T>
[[noreturn]] void fail(fmt::format_string<T...> pattern, T&&... values) {
  throw Exception(fmt::format(pattern, std::forward<T>(values)...));
}

}  // namespace dropjit::tools
