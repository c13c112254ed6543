#include "jit/cuda/cuda.hpp"
#include "jit/cuda/driver.hpp"
#include "jit/cuda/nvrtc.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit::cuda {

Installation describe() {
  Installation found;
  int newest = newest_cuda;
  try {
    int version = 0;
    int count = 0;
    driver().get_version(&version);
    driver().get_device_count(&count);
    for (int index = 0; index < count; ++index) {
      const Gpu gpu(index);
      std::array<char, 256> name{};
      driver().get_device_name(name.data(), name.size() - 1, gpu.handle());
      found.devices.push_back(
          {.name = name.data(), .architecture = text("sm_{}", gpu.capability())});
    }
    newest = version / 1000;
    found.driver.version = text("{}.{}", newest, version % 1000 / 10);
  } catch (const Error& error) {
    found.driver.problem = error.what();
  }
  try {
    found.nvrtc.version = nvrtc(newest).version();
  } catch (const Error& error) {
    found.nvrtc.problem = error.what();
  }
  return found;
}

}  // namespace dropjit::jit::cuda
