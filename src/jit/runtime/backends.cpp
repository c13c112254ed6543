#include "jit/runtime/backends.hpp"

#include "jit/cpu/backend.hpp"
#include "jit/cpu/llvm.hpp"
#include "jit/cpu/printer.hpp"
#include "jit/cpu/threads.hpp"
#include "jit/cuda/cuda.hpp"
#include "jit/process/environment.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

int choose_threads(const RuntimeOptions& options) {
  std::optional<int> asked = options.threads;
  if (asked && *asked < 1) fail("Runtime: threads must be at least 1, got {}", *asked);
  if (!asked) asked = threads_from_environment();
  return asked && options.parallel_for ? *asked : cpu::openmp_threads(asked);
}

}  // namespace

Backends::Backends(const RuntimeOptions& options)
    : threads_(choose_threads(options)),
      cpu_level_(options.cpu),
      allocator_(options.allocator),
      cpu_(cpu::make_backend(cpu::find_processor(cpu_level_), threads_, allocator_,
                             options.parallel_for)) {}

Backend& Backends::of_gpu(int index) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = gpus_.find(index); found != gpus_.end()) return *found->second;
  }
  // Starting the driver is slow, so it happens outside the lock. If two threads race, the second
  // back end is discarded.
  std::unique_ptr<Backend> started = cuda::make_backend(index, allocator_);
  const std::lock_guard lock(mutex_);
  return *gpus_.try_emplace(index, std::move(started)).first->second;
}

std::unique_ptr<Printer> Backends::printer_for(const Target& target) const {
  if (target.kind != DeviceKind::cpu) return cuda::make_printer();
  return std::make_unique<cpu::LlvmPrinter>(
      cpu::find_processor(target.name.empty() ? cpu_level_ : target.name), threads_);
}

std::unique_ptr<Compiler> Backends::compiler_for(const Target& target) const {
  if (target.kind != DeviceKind::cpu) return cuda::make_compiler(target.name);
  return cpu::make_compiler(cpu::find_processor(target.name.empty() ? cpu_level_ : target.name));
}

}  // namespace dropjit::jit

void dropjit::synchronize(Device device, void* stream) {
  if (device.kind == DeviceKind::cuda) jit::cuda::synchronize(device.index, stream);
}
