#include "host_compiler.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace stand_in {
namespace {

namespace fs = std::filesystem;

/// No library is linked: a kernel finds libm and the sanitizers' runtimes in the process.
constexpr const char* command = "'" STAND_IN_COMPILER "' " STAND_IN_FLAGS
                                " -std=c++17 -O0 -pipe -shared -fPIC -nostdlib -fvisibility=hidden"
                                " -ffp-contract=off -fno-exceptions -fno-rtti -w"
                                " -include '" STAND_IN_SOURCE_DIR "/shim.cuh'";

std::string read(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path).rdbuf();
  return content.str();
}

/// Adapts CUDA source to the shim: exports each kernel, and rewrites the declaration of dynamic
/// shared memory, which no macro can translate.
std::string for_the_shim(const std::string& source) {
  std::string text = source;
  constexpr std::string_view dynamic = "extern __shared__ __align__(64) u8 scratch[];";
  if (const std::size_t at = text.find(dynamic); at != std::string::npos) {
    text.replace(at, dynamic.size(), "u8* const scratch = stand_in::running->shared;");
  }
  for (auto at = source.find("__global__"); at != std::string::npos;
       at = source.find("__global__", at + 1)) {
    const std::size_t name = source.find("dropjit_", at);
    // Where the arguments of `__launch_bounds__` start, if the kernel has that attribute.
    const std::size_t bound = source.find('(', at);
    text += "STAND_IN_EXPORT(" + source.substr(name, source.find('(', name) - name) + ", " +
            (bound < name ? source.substr(bound, name - bound) : "1024") + ")\n";
  }
  return text;
}

/// Keeps the source file beside the library, so that a sanitizer's report can refer to its lines.
void compile(const std::string& text, const std::string& flags, const std::string& stem) {
  const std::string own = stem + "." + std::to_string(getpid());
  fs::create_directories(STAND_IN_KERNEL_DIR);
  std::ofstream(own) << text;
  fs::rename(own, stem + ".cpp");
  const std::string line = command + flags + " '" + stem + ".cpp' -lgcc -o '" + own + "'";
  if (std::system(line.c_str()) != 0) throw std::runtime_error("cannot compile " + stem + ".cpp");
  fs::rename(own, stem + ".so");
}

}  // namespace

void* load_behind_shim(const std::string& source, int architecture) {
  static const std::size_t setting = std::hash<std::string>()(
      command + read(STAND_IN_SOURCE_DIR "/shim.cuh") + read(STAND_IN_SOURCE_DIR "/thread.hpp"));
  const std::string text = for_the_shim(source);
  const std::string flags = architecture >= 80 ? " -DSTAND_IN_SM_80=1" : " -DSTAND_IN_SM_80=0";
  const std::string stem =
      STAND_IN_KERNEL_DIR "/" + std::to_string(std::hash<std::string>()(flags + text) ^ setting);
  if (!fs::exists(stem + ".so")) compile(text, flags, stem);
  void* library = dlopen((stem + ".so").c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

}  // namespace stand_in
