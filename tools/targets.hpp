#pragma once

#include <dropjit/compiled.hpp>

#include <string_view>

namespace dropjit::tools {

/// Reads the value of `--target`: cpu, cuda, a CPU level, or a GPU architecture such as sm_90. Only
/// NVRTC knows which architectures exist, so just the spelling of an architecture is checked here.
Target parse_target(std::string_view word);

/// If the Python package's launcher script started this command, adds the folders that it names to
/// the search for NVRTC.
void add_launcher_packages();

/// Throws unless this machine can compile for `target`. Compiles nothing.
void require_compiler(const Target& target);

/// The target's name in cache entries. For the host's CPU, that is its model, such as "znver5".
std::string target_name(const Target& target);

}  // namespace dropjit::tools
