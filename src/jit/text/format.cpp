#define FMT_HEADER_ONLY
#include "jit/text/format.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace dropjit::jit {

std::string format_list(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string one_line(std::string_view value) {
  std::string line(value);
  // A backslash at the end of a C++ comment would swallow the next line.
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7f || c == '\\'; }, '?');
  return line;
}

}  // namespace dropjit::jit
