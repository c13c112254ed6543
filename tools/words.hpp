#pragma once

// String functions for parsing command-line values.

#include <string>
#include <string_view>
#include <vector>

namespace dropjit::tools {

/// Splits `value` at any of the characters in `separators`, and leaves out empty pieces.
std::vector<std::string_view> split(std::string_view value, std::string_view separators);

/// Whether `word` is one of `words`, which have spaces between them.
bool has_word(std::string_view words, std::string_view word);

/// `value` without surrounding white space and quotes, which a settings file may leave there.
std::string_view trim(std::string_view value);

/// `value` with plain spaces in place of tabs, and of the no-break spaces in text from a web page.
std::string with_plain_spaces(std::string_view value);

/// `value` with its ASCII letters in lower case, whatever the locale.
std::string lower_case(std::string_view value);

}  // namespace dropjit::tools
