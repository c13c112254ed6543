// A stand-in for NVRTC. Its "CUBIN" is the architecture and the source, which is what the stand-in
// driver needs. If STAND_IN_REAL_NVRTC names the real library, that must accept each source too.

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

struct _nvrtcProgram {  // NOLINT(readability-identifier-naming): the name is NVRTC's.
  std::string source;
  std::string log;
  std::string image;
};

namespace {

/// No real NVRTC has this minor version, so the stand-in's kernels never share a cache entry with
/// real ones.
constexpr int minor_version = 99;
constexpr std::array architectures{75, 80, 86, 90, 100};

nvrtcResult ask_real_nvrtc(const char* path, nvrtcProgram program, int count,
                           const char* const* options) {
  static void* const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    program->log = std::string("cannot load ") + path;
    return NVRTC_ERROR_INTERNAL_ERROR;
  }
#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))
  nvrtcProgram real = nullptr;
  REAL(nvrtcCreateProgram)(&real, program->source.c_str(), "dropjit.cu", 0, nullptr, nullptr);
  const nvrtcResult status = REAL(nvrtcCompileProgram)(real, count, options);
  std::size_t size = 0;
  REAL(nvrtcGetProgramLogSize)(real, &size);
  program->log.resize(size);
  REAL(nvrtcGetProgramLog)(real, program->log.data());
  REAL(nvrtcDestroyProgram)(&real);
#undef REAL
  return status;
}

nvrtcResult give_size(const std::string& bytes, std::size_t* size) {
  *size = bytes.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult give(const std::string& bytes, char* destination) {
  std::copy_n(bytes.c_str(), bytes.size() + 1, destination);
  return NVRTC_SUCCESS;
}

}  // namespace

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = STAND_IN_NVRTC_MAJOR;
  *minor = minor_version;
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult /*status*/) { return "an error in the stand-in"; }

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = architectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* numbers) {
  std::ranges::copy(architectures, numbers);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int /*header_count*/, const char* const* /*headers*/,
                               const char* const* /*header_names*/) {
  *program = new _nvrtcProgram{.source = source, .log = {}, .image = {}};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  constexpr std::string_view prefix = "--gpu-architecture=sm_";
  for (int index = 0; index < count; ++index) {
    if (std::string_view(options[index]).starts_with(prefix)) {
      program->image = std::string("stand-in ") + (options[index] + prefix.size()) + "\n";
    }
  }
  if (program->image.empty()) return NVRTC_ERROR_INVALID_OPTION;
  program->image += program->source;
  const char* real = std::getenv("STAND_IN_REAL_NVRTC");
  return real != nullptr ? ask_real_nvrtc(real, program, count, options) : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return give_size(program->log, size);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) { return give(program->log, log); }

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return give_size(program->image, size);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) { return give(program->image, cubin); }
