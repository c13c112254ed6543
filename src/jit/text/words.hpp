#pragma once

// String functions for parsing text that people type, such as settings.

#include <string>
#include <string_view>
#include <vector>

namespace dropjit::jit {

/// Splits `value` at each character of `separators`, and drops the empty pieces.
std::vector<std::string_view> split(std::string_view value, std::string_view separators);

/// `value` without the spaces and quotes around it, which a settings file may leave there.
std::string_view trim(std::string_view value);

/// `value` with plain spaces in place of tabs, and of the no-break spaces in text from a web page.
std::string with_plain_spaces(std::string_view value);

/// `value` with its ASCII letters in lower case, whatever the locale.
std::string lower_case(std::string_view value);

}  // namespace dropjit::jit
