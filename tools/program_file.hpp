#pragma once

#include <dropjit/program.hpp>

#include <string>

namespace dropjit::tools {

/// Loads the program in a file, or on standard input if `path` is "-". Throws an `Error` that names
/// the file if it cannot be read or is damaged.
Program load_file(const std::string& path);

/// The name for `path` in error messages: the path itself, or "standard input".
std::string file_name(const std::string& path);

}  // namespace dropjit::tools
