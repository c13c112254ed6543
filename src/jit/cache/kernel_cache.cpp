#include "jit/cache/kernel_cache.hpp"

#include "jit/cache/binaries.hpp"
#include "jit/cache/flights.hpp"
#include "jit/cache/memory_cache.hpp"
#include "jit/cache/miss_log.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {

struct KernelCache::State {
  State(const CacheOptions& options, LogSink sink)
      : memory(options.max_kernels), log(std::move(sink)), binaries(options, log) {}

  /// Loads the kernel's binary. If one from the disk does not load, it is compiled again.
  std::shared_ptr<const Code> load(KernelLookup& lookup, Backend& backend) {
    const Binary binary = binaries.obtain(lookup);
    if (!binary.from_disk) return backend.load(binary.bytes);
    try {
      auto code = backend.load(binary.bytes);
      log.count_disk_hit();
      return code;
    } catch (const Error& error) {
      // If a fresh binary fails as well, the entry was not at fault, and the caller gets the error.
      auto code = backend.load(binaries.compile(lookup));
      lookup.damage = text("it does not load: {}", error.what());
      return code;
    }
  }

  /// Runs `search`, and then reports the lookup, even if the search threw after compiling.
  template <class Search>
  auto reporting(const KernelLookup& lookup, const Search& search) {
    decltype(search()) result;
    try {
      result = search();
    } catch (...) {
      log.report(lookup);
      throw;
    }
    log.report(lookup);
    return result;
  }

  MemoryCache memory;
  MissLog log;
  Binaries binaries;
  Flights<std::shared_ptr<CachedKernel>> loading;  ///< By id and device.
};

KernelCache::KernelCache(const CacheOptions& options, LogSink log)
    : state_(std::make_unique<State>(options, std::move(log))) {}

KernelCache::~KernelCache() = default;

std::shared_ptr<CachedKernel> KernelCache::load(const KernelText& wanted, Backend& backend) {
  KernelLookup lookup(wanted, backend.compiler());
  const Device device = backend.device();
  const std::string key = text("{} {} {}", lookup.id, static_cast<int>(device.kind), device.index);
  auto kernel = state_->memory.find(key);
  bool hit = true;
  if (!kernel) {
    kernel = state_->reporting(lookup, [&] {
      return state_->loading.share(key, [&] {
        // Another thread may have finished loading it since this one looked.
        if (auto loaded = state_->memory.find(key)) return loaded;
        hit = false;
        return state_->memory.insert(key, state_->load(lookup, backend));
      });
    });
  }
  if (hit) touch(*kernel);
  return kernel;
}

std::string KernelCache::build(const KernelText& wanted, const Compiler& compiler) {
  KernelLookup lookup(wanted, compiler);
  Binary binary = state_->reporting(lookup, [&] { return state_->binaries.obtain(lookup); });
  if (binary.from_disk) state_->log.count_disk_hit();
  return std::move(binary.bytes);
}

void KernelCache::touch(CachedKernel& kernel) { state_->memory.touch(kernel); }

Stats KernelCache::stats() const {
  Stats stats = state_->log.stats();
  state_->memory.fill_in(stats);
  state_->binaries.fill_in(stats);
  return stats;
}

}  // namespace dropjit::jit
