#pragma once

#include <string>
#include <string_view>

namespace dropjit::fuzz {

/// A program's text with some tokens or lines changed, in a way that often leaves it valid.
std::string mutated(std::string_view text, unsigned seed);

}  // namespace dropjit::fuzz
