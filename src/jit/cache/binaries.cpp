#include "jit/cache/binaries.hpp"

#include <chrono>

namespace dropjit::jit {

Binaries::Binaries(const CacheOptions& options, MissLog& log) : log_(log) {
  if (options.disk) disk_.emplace(disk_settings(options));
}

Binary Binaries::obtain(KernelLookup& lookup) {
  return flights_.share(lookup.id, [&]() -> Binary {
    if (auto bytes = read(lookup)) return {std::move(*bytes), true};
    return {compile(lookup), false};
  });
}

std::optional<std::string> Binaries::read(KernelLookup& lookup) const {
  try {
    if (disk_) return disk_->find(lookup.id, lookup.wanted.source);
  } catch (const DamagedEntry& damage) {
    lookup.damage = damage.what();
  } catch (const Error& error) {
    lookup.disk_error = error.what();
  }
  return std::nullopt;
}

std::string Binaries::compile(KernelLookup& lookup) {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  std::string binary = lookup.compiler.compile(lookup.wanted.source);
  lookup.compiled = {.description = lookup.wanted.description,
                     .toolchain = lookup.compiler.toolchain(),
                     .release = DROPJIT_VERSION,
                     .compile_time = duration_cast<microseconds>(steady_clock::now() - start),
                     .created = floor<seconds>(system_clock::now())};
  if (!disk_) return binary;
  // Storing may evict the entries that the log would compare this kernel with, so the log reads
  // them first.
  log_.learn_from(*disk_);
  try {
    disk_->store(lookup.id, {*lookup.compiled, lookup.wanted.source, binary});
  } catch (const Error& error) {
    lookup.disk_error = error.what();
  }
  return binary;
}

void Binaries::fill_in(Stats& stats) const {
  if (!disk_) return;
  stats.disk_writes = disk_->writes();
  stats.disk_evictions = disk_->evictions();
}

}  // namespace dropjit::jit
