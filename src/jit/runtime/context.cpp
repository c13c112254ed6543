#include "jit/runtime/context.hpp"

#include "jit/cpu/backend.hpp"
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

Context::Context(RuntimeOptions options, InterruptCheck check_interrupt)
    : threads_(choose_threads(options)),
      cpu_target_(cpu::find_processor(options.cpu)),
      allocator_(std::move(options.allocator)),
      cpu_(cpu::make_backend(cpu_target_, threads_, allocator_, std::move(options.parallel_for))),
      cache_(options.cache, options.log ? std::move(options.log) : log_from_environment()),
      check_interrupt_(std::move(check_interrupt)) {}

KernelIndex::Found Context::load(const Planner& planner, std::size_t step, Backend& backend) {
  KernelIndex::Found found = index_.find(backend, planner.fingerprint(step));
  if (found.kernel) {
    cache_.touch(*found.kernel);
    return found;
  }
  check_interrupt();
  const PrintedStep printed = planner.print(step);
  found = {cache_.load(printed.text, backend), printed.scratch_bytes};
  index_.insert(backend, planner.fingerprint(step), found);
  return found;
}

Backend& Context::backend(Device device) {
  if (device.kind == DeviceKind::cpu) return *cpu_;
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = gpus_.find(device.index); found != gpus_.end()) return *found->second;
  }
  // Starting the driver is slow, so it happens outside the lock. The loser of a race is dropped.
  std::unique_ptr<Backend> started = cuda::make_backend(device.index, allocator_);
  const std::lock_guard lock(mutex_);
  return *gpus_.try_emplace(device.index, std::move(started)).first->second;
}

cpu::Processor Context::cpu_target(const std::string& name) const {
  return name.empty() ? cpu_target_ : cpu::find_processor(name);
}

Stats Context::stats() const {
  Stats stats = cache_.stats();
  stats.traces = traces_;
  stats.launches = launches_;
  return stats;
}

}  // namespace dropjit::jit
