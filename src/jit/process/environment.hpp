#pragma once

// The one place that reads dropjit's environment variables. An empty variable counts as unset, and
// an unreadable one is a `ValueError` that names it and its value.

#include <dropjit/runtime.hpp>

#include <cstdint>
#include <optional>
#include <string>

namespace dropjit::jit {

/// `DROPJIT_NUM_THREADS`.
std::optional<int> threads_from_environment();

/// A sink to standard error if `DROPJIT_LOG` asks for one, else an empty one.
LogSink log_from_environment();

/// The disk cache's options, after the environment and the defaults have been applied.
struct DiskSettings {
  std::string directory;  ///< An absolute path. Empty if there is no home to put it in.
  std::uint64_t max_size = 0;
  bool shared = false;
};

/// Fills in what `options` leaves out from the environment, and then from the defaults.
DiskSettings disk_settings(const CacheOptions& options);

}  // namespace dropjit::jit
