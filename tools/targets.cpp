#include "targets.hpp"

#include <dropjit/machine.hpp>
#include <dropjit/runtime.hpp>

#include <cstdlib>
#include <sstream>

#include "fail.hpp"
#include "words.hpp"

namespace dropjit::tools {
namespace {

/// A function with no results, and so no kernels. It checks a target without compiling anything.
Compiled nothing() {
  return Runtime({.cache = {.disk = false}}).jit([] { return Values{}; });
}

bool is_architecture(std::string_view name) {
  constexpr std::string_view prefix = "sm_";
  return name.starts_with(prefix) && name != prefix &&
         name.find_first_not_of("0123456789", prefix.size()) == name.npos;
}

}  // namespace

Target parse_target(std::string_view word) {
  const std::string name = lower_case(trim(word));
  if (name == "cpu") return Target::cpu();
  if (name == "cuda") return Target::cuda();
  if (is_architecture(name)) return Target::cuda(name);
  constexpr const char* expected =
      "expected cpu, cuda, an architecture such as sm_90, or a CPU level";
  if (name.empty()) fail("--target: {}, got nothing", expected);
  const Compiled probe = nothing();
  try {
    probe.source({}, Target::cpu(name));
  } catch (const ValueError& error) {
    fail("--target: {}: {}", expected, error.what());
  }
  return Target::cpu(name);
}

void add_launcher_packages() {
  const char* folders = secure_getenv("DROPJIT_LAUNCHER_PACKAGES");
  std::istringstream lines(folders != nullptr ? folders : "");
  for (std::string folder; std::getline(lines, folder);) {
    if (folder.starts_with('/')) add_site_packages(folder);
  }
}

void require_compiler(const Target& target) { nothing().build({}, target); }

std::string target_name(const Target& target) {
  return target.name.empty() ? Machine().cpu_target() : target.name;
}

}  // namespace dropjit::tools
