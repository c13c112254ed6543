#include "jit/cache/miss_log.hpp"

#include "jit/cache/flights.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// How many kernels a miss is compared with, to find the nearest.
constexpr std::size_t max_known_kernels = 4096;

}  // namespace

void MissLog::learn_from(const DiskCache& disk) {
  if (!sink_ || learned_from_disk_) return;
  KnownKernels stored;
  try {
    if (const auto folder = disk.open()) stored = recent_kernels(*folder, max_known_kernels);
  } catch (const Error&) {
    return;  // Reading or storing the entry meets the same error, and reports it.
  }
  const auto lock = lock_cache();
  if (!learned_from_disk_.exchange(true)) {
    known_.insert(known_.begin(), stored.begin(), stored.end());
  }
}

void MissLog::count_disk_hit() {
  const auto lock = lock_cache();
  ++counters_.disk_hits;
}

void MissLog::report(const KernelLookup& lookup) {
  if (!lookup.compiled) return;
  {
    const auto lock = lock_cache();
    ++counters_.compiles;
    if (!lookup.damage.empty()) ++counters_.damaged_entries;
    if (!lookup.disk_error.empty()) {
      ++counters_.disk_errors;
      counters_.last_disk_error = lookup.disk_error;
    }
  }
  if (sink_) sink_(one_line(line_for(lookup)));
}

Stats MissLog::stats() const {
  const auto lock = lock_cache();
  return counters_;
}

std::string MissLog::line_for(const KernelLookup& lookup) {
  const auto kernel = std::make_shared<KnownKernel>(KnownKernel{lookup.id, *lookup.compiled});
  const KnownKernels others = remember(kernel);
  const Metadata& metadata = kernel->metadata;
  return text("compiled {} ({}, kernel {}) for {} in {} ms: {}{}", short_id(lookup.id),
              metadata.description.program, metadata.description.kernel, metadata.toolchain.target,
              std::chrono::round<std::chrono::milliseconds>(metadata.compile_time).count(),
              lookup.damage.empty() ? reason_for_miss(*kernel, others)
                                    : "its entry was damaged: " + lookup.damage,
              lookup.disk_error.empty() ? "" : "; disk cache: " + lookup.disk_error);
}

KnownKernels MissLog::remember(std::shared_ptr<const KnownKernel> kernel) {
  const auto lock = lock_cache();
  KnownKernels before = known_;
  if (known_.size() >= max_known_kernels) known_.erase(known_.begin());
  known_.push_back(std::move(kernel));
  return before;
}

}  // namespace dropjit::jit
