#pragma once

#include <string>
#include <string_view>

namespace dropjit::tools {

/// Disassembles a CPU kernel's object file. The bytes are only decoded, never loaded. Throws
/// `Error` if they are not such a file.
std::string disassemble(std::string_view object);

}  // namespace dropjit::tools
