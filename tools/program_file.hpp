#pragma once

#include <dropjit/program.hpp>

#include <string>

namespace dropjit::tools {

/// The program in a file, or on standard input if `path` is "-". Throws an `Error` that names the
/// file if it cannot be read or is damaged.
Program load_file(const std::string& path);

/// What errors call that file.
std::string file_name(const std::string& path);

}  // namespace dropjit::tools
