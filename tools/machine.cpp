#include "machine.hpp"

#include <llvm/Config/llvm-config.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "jit/cache/disk_cache.hpp"
#include "jit/cpu/threads.hpp"
#include "jit/text/format.hpp"

namespace dropjit::tools {
namespace {

std::string find_cache_problem(const jit::DiskSettings& settings) {
  try {
    jit::DiskCache(settings).open();
  } catch (const Error& error) {
    return error.what();
  }
  // A folder that is not there yet will be made in the nearest one that is.
  std::filesystem::path nearest = settings.directory;
  while (access(nearest.c_str(), W_OK) != 0) {
    const int code = errno;
    if (code != ENOENT || !nearest.has_relative_path()) {
      return jit::text("cannot write to {}: {}", nearest.native(), std::strerror(code));
    }
    nearest = nearest.parent_path();
  }
  std::error_code ignored;
  if (std::filesystem::space(nearest, ignored).available == 0) return "its disk is full";
  return "";
}

}  // namespace

Machine examine_machine(const jit::DiskSettings& settings) {
  // There is nothing to log, but a value that the library would refuse must be refused here.
  jit::log_from_environment();
  return {.cpu = jit::cpu::find_processor(""),
          .cpu_compiler = "LLVM " LLVM_VERSION_STRING,
          .threads = jit::cpu::openmp_threads(jit::threads_from_environment()),
          .cuda = jit::cuda::describe(),
          .cache_problem = find_cache_problem(settings)};
}

}  // namespace dropjit::tools
