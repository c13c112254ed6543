#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace dropjit {

/// Where a runtime keeps its kernels, and how many.
struct CacheOptions {
  bool disk = true;  ///< False keeps kernels in memory only.
  /// If absent: `DROPJIT_CACHE_DIR`, else `dropjit` in the XDG cache folder.
  std::optional<std::string> directory{};
  /// The disk cache's limit in bytes. If absent: `DROPJIT_CACHE_MAX_SIZE`, else 1 GiB.
  std::optional<std::uint64_t> max_size{};
  std::size_t max_kernels = 2048;  ///< How many kernels stay loaded in memory.
  /// Whether to use a folder that other users own or can write, which lets them run code in this
  /// process. If absent: `DROPJIT_CACHE_SHARED`, else false.
  std::optional<bool> shared{};
};

}  // namespace dropjit
