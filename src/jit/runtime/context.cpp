#include "jit/runtime/context.hpp"

#include "jit/process/environment.hpp"

namespace dropjit::jit {

Context::Context(RuntimeOptions options, InterruptCheck check_interrupt)
    : backends_(options),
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

Stats Context::stats() const {
  Stats stats = cache_.stats();
  stats.traces = traces_;
  stats.launches = launches_;
  return stats;
}

}  // namespace dropjit::jit
