#pragma once

#include <dropjit/cache_options.hpp>

#include <optional>
#include <string>

#include "jit/cache/disk_cache.hpp"
#include "jit/cache/flights.hpp"
#include "jit/cache/lookup.hpp"
#include "jit/cache/miss_log.hpp"

namespace dropjit::jit {

struct Binary {
  std::string bytes;
  bool from_disk = false;
};

/// Gets a kernel's binary from the disk cache, or else from the compiler. A disk error is not
/// thrown, but recorded in the `KernelLookup`. Thread-safe.
class Binaries {
 public:
  /// `log` must outlive this.
  Binaries(const CacheOptions& options, MissLog& log);

  /// Reads the binary, or compiles and stores it. Threads that want the same one share the work,
  /// even if they want it for different devices.
  Binary obtain(KernelLookup& lookup);
  /// Compiles the binary and stores it, replacing any entry that it has.
  std::string compile(KernelLookup& lookup);

  /// Sets `disk_writes` and `disk_evictions`.
  void fill_in(Stats& stats) const;

 private:
  std::optional<std::string> read(KernelLookup& lookup) const;

  MissLog& log_;
  std::optional<DiskCache> disk_;
  Flights<Binary> flights_;  ///< By id.
};

}  // namespace dropjit::jit
