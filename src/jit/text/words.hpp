#pragma once

// Taking apart what people type.

#include <string>
#include <string_view>
#include <vector>

namespace dropjit::jit {

/// The runs of `value` between any of `separators`.
std::vector<std::string_view> split(std::string_view value, std::string_view separators);

/// `value` without the spaces and quotes that a file of settings leaves around it.
std::string_view trim(std::string_view value);

/// `value` with plain spaces in place of tabs, and of the no-break spaces in text from a web page.
std::string with_plain_spaces(std::string_view value);

/// `value` with its ASCII letters in lower case, whatever the locale.
std::string lower_case(std::string_view value);

}  // namespace dropjit::jit
