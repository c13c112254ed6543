#pragma once

// What the runtime sees of the CUDA back end.

#include <dropjit/runtime.hpp>

#include <memory>
#include <string>
#include <vector>

#include "jit/backend/backend.hpp"

namespace dropjit::jit::cuda {

/// Prints CUDA C++. The text is the same for every architecture.
std::unique_ptr<Printer> make_printer();

/// NVRTC for an architecture such as "sm_90". Throws an error that names what is missing.
std::unique_ptr<Compiler> make_compiler(const std::string& architecture);

/// Adds a folder of Python packages to the places that are searched for NVRTC.
void add_site_packages(const std::string& folder);

/// Makes the back end for device `index`. `allocator` may be empty. Throws an error that names what
/// is missing.
std::unique_ptr<Backend> make_backend(int index, Allocator allocator);

/// Waits for a stream of device `index`.
void synchronize(int index, void* stream);

/// The state of a library that is loaded at run time. Exactly one of the two fields is empty.
struct Component {
  std::string version;  ///< Such as "13.0".
  std::string problem;  ///< Why it cannot be used.
};

struct DeviceDescription {
  std::string name;          ///< Such as "NVIDIA H100 80GB HBM3".
  std::string architecture;  ///< Such as "sm_90".
};

/// The CUDA libraries and devices on this machine.
struct Installation {
  Component nvrtc;
  Component driver;                        ///< Its version is the newest CUDA that it supports.
  std::vector<DeviceDescription> devices;  ///< By ordinal.
};

/// Loads NVRTC and the driver, and queries them. It creates no context, and reports problems in its
/// result instead of throwing.
Installation describe();

}  // namespace dropjit::jit::cuda
