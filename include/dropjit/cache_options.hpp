#pragma once

/// @file
/// The options of the kernel cache.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace dropjit {

/// Where a runtime keeps its kernels, and how many.
struct CacheOptions {
  bool disk = true;  ///< If false, kernels are kept in memory only.
  /// The disk cache's folder. By default `DROPJIT_CACHE_DIR`, else `dropjit` in the XDG cache
  /// folder.
  std::optional<std::string> directory{};
  /// The disk cache's size limit in bytes. By default `DROPJIT_CACHE_MAX_SIZE`, else 1 GiB.
  std::optional<std::uint64_t> max_size{};
  std::size_t max_kernels = 2048;  ///< How many kernels stay loaded in memory.
  /// Whether to use a folder that other users own or can write to. Those users can then run code in
  /// this process. By default `DROPJIT_CACHE_SHARED`, else false.
  std::optional<bool> shared{};
};

}  // namespace dropjit
