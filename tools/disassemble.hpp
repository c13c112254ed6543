#pragma once

#include <string>
#include <string_view>

namespace dropjit::tools {

/// The code in a CPU kernel's object file, as assembly. The bytes are only decoded, never loaded.
/// Throws `Error` if they are no such file.
std::string disassemble(std::string_view object);

}  // namespace dropjit::tools
