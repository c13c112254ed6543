#include "c/errors.hpp"

#include <fmt/format.h>

namespace dropjit::c {

std::string message(fmt::string_view pattern, fmt::format_args values) {
  return fmt::vformat(pattern, values);
}

}  // namespace dropjit::c
