#pragma once

/// @file
/// Finding out which CPU, compilers and GPUs dropjit can use.

#include <dropjit/export.h>

#include <memory>
#include <string>

namespace dropjit {

/// The CPU, compilers and GPUs that a runtime with the default options would use. Copies are cheap.
class DROPJIT_API Machine {
 public:
  /// Examines the machine. It loads NVRTC and initialises the CUDA driver if they are installed,
  /// but creates no CUDA context. A child process that is forked afterwards cannot use CUDA. Throws
  /// `ValueError` on a bad `DROPJIT_NUM_THREADS` or `DROPJIT_LOG`.
  Machine();

  /// LLVM's name for the CPU, such as "znver5".
  const std::string& cpu_target() const;
  /// LLVM's target triple for the CPU, such as "x86_64-unknown-linux-gnu".
  const std::string& cpu_triple() const;
  /// The features that the CPU has and lacks, such as "+avx2,-avx512f".
  const std::string& cpu_features() const;
  /// The compiler of CPU kernels, such as "LLVM 19.1.7".
  const std::string& cpu_compiler() const;
  /// The most threads that a CPU kernel runs on.
  int threads() const;

  /// The version of NVRTC, such as "13.0". Empty if NVRTC cannot be used.
  const std::string& nvrtc_version() const;
  /// Why NVRTC cannot be used. Empty if it can.
  const std::string& nvrtc_problem() const;
  /// The newest CUDA version that the driver supports, such as "13.0". Empty if the driver cannot
  /// be used.
  const std::string& cuda_driver_version() const;
  /// Why the CUDA driver cannot be used. Empty if it can.
  const std::string& cuda_driver_problem() const;

  /// How many GPUs the driver sees. They are numbered from 0, as `Device::cuda` numbers them.
  int gpu_count() const;
  /// A GPU's name, such as "NVIDIA H100 80GB HBM3". Throws `ValueError` if there is no GPU `index`.
  const std::string& gpu_name(int index) const;
  /// A GPU's architecture, such as "sm_90". Throws `ValueError` if there is no GPU `index`.
  const std::string& gpu_target(int index) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Adds a Python `site-packages` folder to the search for NVRTC, which NVIDIA's wheels install
/// there. The folders are searched in the order in which they were added, when NVRTC is first
/// needed. Thread-safe. Throws `ValueError` unless `folder` is an absolute path. The folder need
/// not exist.
DROPJIT_API void add_site_packages(const std::string& folder);

}  // namespace dropjit
