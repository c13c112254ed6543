#include <dropjit/machine.hpp>

#include "jit/cpu/llvm.hpp"
#include "jit/cpu/processor.hpp"
#include "jit/cpu/threads.hpp"
#include "jit/cuda/cuda.hpp"
#include "jit/process/environment.hpp"
#include "jit/text/format.hpp"

namespace dropjit {

struct Machine::State {
  const jit::cuda::DeviceDescription& gpu(int index) const {
    if (index < 0 || index >= std::ssize(cuda.devices)) {
      jit::fail("Machine: there is no GPU {}: this machine has {}", index, cuda.devices.size());
    }
    return cuda.devices[index];
  }

  int threads = jit::cpu::openmp_threads(jit::threads_from_environment());
  jit::cpu::Processor cpu = jit::cpu::find_processor("");
  std::string cpu_compiler = jit::cpu::make_compiler(cpu)->toolchain().compiler;
  jit::cuda::Installation cuda = jit::cuda::describe();
};

Machine::Machine() {
  // A `Machine` logs nothing. This call only rejects an invalid DROPJIT_LOG, as a `Runtime` would.
  jit::log_from_environment();
  state_ = std::make_shared<State>();
}

const std::string& Machine::cpu_target() const { return state_->cpu.name; }
const std::string& Machine::cpu_triple() const { return state_->cpu.triple; }
const std::string& Machine::cpu_features() const { return state_->cpu.features; }
const std::string& Machine::cpu_compiler() const { return state_->cpu_compiler; }
int Machine::threads() const { return state_->threads; }

const std::string& Machine::nvrtc_version() const { return state_->cuda.nvrtc.version; }
const std::string& Machine::nvrtc_problem() const { return state_->cuda.nvrtc.problem; }
const std::string& Machine::cuda_driver_version() const { return state_->cuda.driver.version; }
const std::string& Machine::cuda_driver_problem() const { return state_->cuda.driver.problem; }

int Machine::gpu_count() const { return static_cast<int>(state_->cuda.devices.size()); }
const std::string& Machine::gpu_name(int index) const { return state_->gpu(index).name; }
const std::string& Machine::gpu_target(int index) const { return state_->gpu(index).architecture; }

void add_site_packages(const std::string& folder) {
  // A relative path would load code from whatever the working directory is when it is searched.
  if (!folder.starts_with('/') || folder.find('\0') != std::string::npos) {
    jit::fail("add_site_packages: folder must be an absolute path, got \"{}\"",
              jit::one_line(folder));
  }
  jit::cuda::add_site_packages(folder);
}

}  // namespace dropjit
