#pragma once

// Lets a test configure the stand-in driver, inject failures, and read its counters.

#include <cuda.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace stand_in {

/// Use these only while no other thread is in the driver.
struct Controls {
  int version = 13000;  ///< `STAND_IN_DRIVER_VERSION` in the environment sets it too.
  std::vector<int> capabilities{90, 89};  ///< The compute capability of each device.
  bool memory_pools = true;
  /// A function that `cuGetProcAddress` answers for with success and a null pointer.
  std::string missing_function;
  /// For a function's name, such as "cuModuleLoadData", the error that its next call returns.
  std::map<std::string, CUresult> failures;

  std::map<std::string, int> calls;  ///< How often each function was called.
  int synchronisations = 0;          ///< How often the host waited for the device.
  int modules = 0;                   ///< How many modules are loaded.
  int allocations = 0;               ///< How many allocations are not yet freed.
  int pools = 0;                     ///< How many memory pools are not yet destroyed.
  int events = 0;                    ///< How many events are not yet destroyed.
  std::uint64_t vector_bytes = 0;    ///< How many bytes kernels have moved in 16-byte accesses.

  /// A message for each breach of the driver's contract. If any remain at exit, the process fails,
  /// since the caller may have ignored the error that it got.
  std::vector<std::string> violations;
};

Controls& controls();

/// Makes contexts usable again after a kernel has faulted in them. No real driver can do this.
void recover();

}  // namespace stand_in
