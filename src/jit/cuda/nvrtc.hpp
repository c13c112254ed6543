#pragma once

// NVRTC's API, declared here and loaded at run time. tests/cuda checks these declarations against
// nvrtc.h.

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "jit/emit/compiler.hpp"

namespace dropjit::jit::cuda {

/// The major versions of CUDA that are supported.
inline constexpr int oldest_cuda = 12;
inline constexpr int newest_cuda = 13;

/// One loaded NVRTC library. It is never unloaded.
struct Nvrtc {
  using ProgramHandle = void*;

  int (*get_version)(int* major, int* minor) = nullptr;
  const char* (*get_error_string)(int status) = nullptr;
  int (*get_architecture_count)(int* count) = nullptr;
  int (*get_architectures)(int* architectures) = nullptr;
  int (*create_program)(ProgramHandle* program, const char* source, const char* name,
                        int header_count, const char* const* headers,
                        const char* const* header_names) = nullptr;
  int (*destroy_program)(ProgramHandle* program) = nullptr;
  int (*compile_program)(ProgramHandle program, int option_count,
                         const char* const* options) = nullptr;
  int (*get_log_size)(ProgramHandle program, std::size_t* size) = nullptr;
  int (*get_log)(ProgramHandle program, char* log) = nullptr;
  int (*get_cubin_size)(ProgramHandle program, std::size_t* size) = nullptr;
  int (*get_cubin)(ProgramHandle program, char* cubin) = nullptr;

  int major = 0;
  int minor = 0;
  std::vector<int> architectures;  ///< Such as 90, ascending.

  /// Such as "13.0".
  std::string version() const;
  /// What every kernel is compiled with, besides its architecture.
  std::vector<std::string> options() const;
};

/// The newest NVRTC whose major version is at most `newest`. Throws `Error` if there is none.
const Nvrtc& nvrtc(int newest = newest_cuda);

/// A compiler whose CUBINs run on a device of this compute capability, such as 90, under a driver
/// for this major version of CUDA.
std::unique_ptr<Compiler> make_device_compiler(int capability, int driver_major);

}  // namespace dropjit::jit::cuda
