#include "jit/cache/kernel_cache.hpp"

#include <algorithm>
#include <unordered_map>

#include "jit/cache/disk_cache.hpp"
#include "jit/cache/explain.hpp"
#include "jit/cache/flights.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

/// How many kernels the log has to choose the nearest from.
constexpr std::size_t max_known_kernels = 4096;

/// One thread's search for a kernel, and what it met on the way.
struct Request {
  Request(const KernelText& its_text, const Compiler& its_compiler)
      : wanted(its_text),
        compiler(its_compiler),
        id(entry_id(wanted.source, compiler.toolchain())) {}

  const KernelText& wanted;
  const Compiler& compiler;
  std::string id;

  std::optional<Metadata> compiled{};  ///< Set if this thread compiled it.
  std::string damage{};
  std::string disk_error{};
};

struct Binary {
  std::string bytes;
  bool from_disk = false;
};

}  // namespace

struct KernelCache::State {
  State(const CacheOptions& options, LogSink sink)
      : max_kernels(options.max_kernels), log(std::move(sink)) {
    if (options.disk) disk.emplace(disk_settings(options));
  }

  void touch(CachedKernel& kernel) {
    // The count of hits and loads so far serves as the clock, so that a hit pays for one counter.
    kernel.last_use.store(uses.fetch_add(1, std::memory_order_relaxed), std::memory_order_relaxed);
  }

  std::shared_ptr<CachedKernel> find(const std::string& key) {
    const auto lock = lock_cache();
    const auto found = kernels.find(key);
    return found == kernels.end() ? nullptr : found->second;
  }

  std::shared_ptr<CachedKernel> insert(const std::string& key, std::shared_ptr<const Code> code) {
    auto kernel = std::make_shared<CachedKernel>();
    kernel->code = std::move(code);
    std::shared_ptr<CachedKernel> evicted;  // Outlives the lock, as its destructor unloads it.
    const auto lock = lock_cache();
    kernels.emplace(key, kernel);
    touch(*kernel);
    ++loads;
    if (kernels.size() > max_kernels) {
      // A search here, beside a load that costs far more, spares every hit a lock and a list.
      const auto oldest = std::ranges::min_element(kernels, {}, [](const auto& item) {
        return item.second->last_use.load(std::memory_order_relaxed);
      });
      evicted = std::move(oldest->second);
      kernels.erase(oldest);
      ++counters.evictions;
    }
    return kernel;
  }

  std::optional<std::string> read(Request& request) const {
    try {
      if (disk) return disk->find(request.id, request.wanted.source);
    } catch (const DamagedEntry& damage) {
      request.damage = damage.what();
    } catch (const Error& error) {
      request.disk_error = error.what();
    }
    return std::nullopt;
  }

  std::string compile(Request& request) {
    using namespace std::chrono;
    const auto start = steady_clock::now();
    std::string binary = request.compiler.compile(request.wanted.source);
    request.compiled = {.description = request.wanted.description,
                        .toolchain = request.compiler.toolchain(),
                        .release = DROPJIT_VERSION,
                        .compile_time = duration_cast<microseconds>(steady_clock::now() - start),
                        .created = floor<seconds>(system_clock::now())};
    if (!disk) return binary;
    // Storing may evict the very entries that explain this compile.
    if (log) learn_from_disk();
    try {
      disk->store(request.id, {*request.compiled, request.wanted.source, binary});
    } catch (const Error& error) {
      request.disk_error = error.what();
    }
    return binary;
  }

  /// Shared by id alone, so that two devices of one kind also share a compile.
  Binary obtain(Request& request) {
    return builds.share(request.id, [&]() -> Binary {
      if (auto bytes = read(request)) return {std::move(*bytes), true};
      return {compile(request), false};
    });
  }

  std::shared_ptr<const Code> load(Request& request, Backend& backend) {
    const Binary binary = obtain(request);
    if (!binary.from_disk) return backend.load(binary.bytes);
    try {
      auto code = backend.load(binary.bytes);
      count_disk_hit();
      return code;
    } catch (const Error& error) {
      // If a fresh binary fails as well, the entry was not at fault, and the caller hears why.
      auto code = backend.load(compile(request));
      request.damage = text("it does not load: {}", error.what());
      return code;
    }
  }

  void count_disk_hit() {
    const auto lock = lock_cache();
    ++counters.disk_hits;
  }

  /// Runs `search`, and reports a compile even if what follows it fails.
  template <class Search>
  auto reporting(const Request& request, const Search& search) {
    decltype(search()) result;
    try {
      result = search();
    } catch (...) {
      report(request);
      throw;
    }
    report(request);
    return result;
  }

  /// Called once no thread waits on this one: the sink may take a lock, such as Python's, that a
  /// waiting thread holds.
  void report(const Request& request) {
    if (!request.compiled) return;
    {
      const auto lock = lock_cache();
      ++counters.compiles;
      if (!request.damage.empty()) ++counters.damaged_entries;
      if (!request.disk_error.empty()) {
        ++counters.disk_errors;
        counters.last_disk_error = request.disk_error;
      }
    }
    if (log) log(one_line(log_line(request)));
  }

  std::string log_line(const Request& request) {
    const auto kernel = std::make_shared<KnownKernel>(KnownKernel{request.id, *request.compiled});
    const KnownKernels others = remember(kernel);
    const Description& description = request.wanted.description;
    return text("compiled {} ({}, kernel {}) for {} in {}: {}{}", short_id(request.id),
                description.program, description.kernel, kernel->metadata.toolchain.target,
                format_duration(kernel->metadata.compile_time),
                request.damage.empty() ? explain_miss(*kernel, others)
                                       : "its entry was damaged: " + request.damage,
                request.disk_error.empty() ? "" : "; disk cache: " + request.disk_error);
  }

  /// Returns the kernels that were known before.
  KnownKernels remember(std::shared_ptr<const KnownKernel> kernel) {
    const auto lock = lock_cache();
    KnownKernels before = known;
    if (known.size() >= max_known_kernels) known.erase(known.begin());
    known.push_back(std::move(kernel));
    return before;
  }

  /// What earlier processes compiled explains this one's first compiles.
  void learn_from_disk() {
    if (learned_from_disk) return;
    KnownKernels stored;
    try {
      if (const auto folder = disk->open()) stored = recent_kernels(*folder, max_known_kernels);
    } catch (const Error&) {
      return;  // Reading or storing the entry meets the same error, and reports it.
    }
    const auto lock = lock_cache();
    if (!learned_from_disk.exchange(true)) {
      known.insert(known.begin(), stored.begin(), stored.end());
    }
  }

  const std::size_t max_kernels;
  const LogSink log;
  std::optional<DiskCache> disk;
  Flights<std::shared_ptr<CachedKernel>> loading;  ///< By id and device.
  Flights<Binary> builds;                          ///< By id.
  std::atomic<std::uint64_t> uses{0};
  std::atomic<bool> learned_from_disk{false};

  // Guarded by `lock_cache`.
  std::unordered_map<std::string, std::shared_ptr<CachedKernel>> kernels;
  std::uint64_t loads = 0;
  Stats counters;
  KnownKernels known;  ///< Kept only for the log.
};

KernelCache::KernelCache(const CacheOptions& options, LogSink log)
    : state_(std::make_unique<State>(options, std::move(log))) {}

KernelCache::~KernelCache() = default;

std::shared_ptr<CachedKernel> KernelCache::load(const KernelText& wanted, Backend& backend) {
  Request request(wanted, backend.compiler());
  const Device device = backend.device();
  const std::string key = text("{} {} {}", request.id, static_cast<int>(device.kind), device.index);
  auto kernel = state_->find(key);
  bool hit = true;
  if (!kernel) {
    kernel = state_->reporting(request, [&] {
      return state_->loading.share(key, [&] {
        // Another thread may have finished loading it since this one looked.
        if (auto loaded = state_->find(key)) return loaded;
        hit = false;
        return state_->insert(key, state_->load(request, backend));
      });
    });
  }
  if (hit) touch(*kernel);
  return kernel;
}

std::string KernelCache::build(const KernelText& wanted, const Compiler& compiler) {
  Request request(wanted, compiler);
  Binary binary = state_->reporting(request, [&] { return state_->obtain(request); });
  if (binary.from_disk) state_->count_disk_hit();
  return std::move(binary.bytes);
}

void KernelCache::touch(CachedKernel& kernel) { state_->touch(kernel); }

Stats KernelCache::stats() const {
  const auto lock = lock_cache();
  Stats stats = state_->counters;
  stats.memory_hits = state_->uses - state_->loads;
  stats.loaded_kernels = state_->kernels.size();
  if (state_->disk) {
    stats.disk_writes = state_->disk->writes();
    stats.disk_evictions = state_->disk->evictions();
  }
  return stats;
}

}  // namespace dropjit::jit
