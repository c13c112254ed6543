// Stands between the stand-in NVRTC and the real one, so that a rehearsal can tell the time that
// goes into NVRTC from the time that goes into emulation.
//
// NVRTC_CLOCK_LIBRARY names the real library. Each compilation adds a line to NVRTC_CLOCK_FILE with
// its seconds of processor time, which other work on the machine does not lengthen.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>

namespace {

/// Calls the real NVRTC. All its functions used here return a status, and take only pointers and
/// integers.
template <class... Arguments>
int call_real(const char* name, Arguments... arguments) {
  static void* const library = dlopen(std::getenv("NVRTC_CLOCK_LIBRARY"), RTLD_NOW | RTLD_LOCAL);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    std::fprintf(stderr, "cannot find %s in %s\n", name, std::getenv("NVRTC_CLOCK_LIBRARY"));
    std::_Exit(EXIT_FAILURE);
  }
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are NVRTC's.
extern "C" {

int nvrtcCompileProgram(void* program, int count, const char* const* options) {
  const double start = thread_seconds();
  const int status = call_real(__func__, program, count, options);
  if (const char* path = std::getenv("NVRTC_CLOCK_FILE")) {
    std::ofstream(path, std::ios::app) << thread_seconds() - start << '\n';
  }
  return status;
}

int nvrtcCreateProgram(void** program, const char* source, const char* name, int header_count,
                       const char* const* headers, const char* const* header_names) {
  return call_real(__func__, program, source, name, header_count, headers, header_names);
}

int nvrtcDestroyProgram(void** program) { return call_real(__func__, program); }

int nvrtcGetProgramLogSize(void* program, std::size_t* size) {
  return call_real(__func__, program, size);
}

int nvrtcGetProgramLog(void* program, char* log) { return call_real(__func__, program, log); }
}
// NOLINTEND(readability-identifier-naming)
