#pragma once

// Inspecting and cleaning the disk cache. Nothing here makes a folder or loads a kernel, and only
// `CacheFile::remove` changes anything. docs/cache.md describes the cache and its entries.

#include <dropjit/cache_options.hpp>
#include <dropjit/compiled.hpp>
#include <dropjit/error.hpp>

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dropjit {

/// A cache entry is not sound. The message says what is wrong with it.
class DROPJIT_API DamagedEntry : public Error {
 public:
  using Error::Error;
};

/// What an entry says about itself, under the names of the entry format: "program", "shapes",
/// "target", "created" and so on. Each of those names is present, and later releases may add more.
/// Whoever wrote the file chose the values, so escape them before they reach a terminal.
using EntryMetadata = std::map<std::string, std::string>;

/// One of dropjit's files in a cache folder. Its size and last use are as they were when it was
/// listed. Other processes may replace or remove it at any moment. Copies are cheap.
class DROPJIT_API CacheFile {
 public:
  /// What a file's name says that it holds.
  enum class Kind : std::uint8_t {
    entry,        ///< A kernel, in a format that this release reads.
    newer_entry,  ///< A kernel in a later format, which this release neither reads nor removes.
    unfinished,   ///< An entry that is being written, or that a killed writer left.
  };
  /// Seconds since 1970. A double holds any time that a file may claim, without overflow.
  using Time = std::chrono::time_point<std::chrono::system_clock, std::chrono::duration<double>>;

  /// What it holds.
  Kind kind() const;
  /// Its name in the folder.
  const std::string& name() const;
  /// The kernel's id: the 32 hexadecimal digits that the name starts with.
  std::string id() const;
  /// In bytes.
  std::uint64_t size() const;
  /// When a runtime last wrote or loaded it. Reading it here does not count as a use.
  Time last_use() const;

  /// An entry's metadata, or nothing if the file is gone. It reads only the start of the file, and
  /// throws `DamagedEntry` only for damage there. A file of another kind is a `ValueError`.
  std::optional<EntryMetadata> metadata() const;
  /// An entry's text and binary, or nothing if the file is gone. It checks the whole file, and
  /// throws `DamagedEntry` for any damage. A file of another kind is a `ValueError`.
  std::optional<KernelImage> read() const;
  /// Deletes the file, which is safe while other processes use the cache. Returns false if it was
  /// gone already. A newer entry is a `ValueError`.
  bool remove() const;

 private:
  friend class CacheFolder;
  struct State;
  explicit CacheFile(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

/// The folder in which a runtime with the same options keeps its kernels. Since it runs no code
/// from there, it also reads a folder that a runtime would not trust. Here and in `CacheFile`, a
/// failure of the system is an `Error` that names the path, and any number of threads may call.
class DROPJIT_API CacheFolder {
 public:
  /// Takes `directory`, `max_size` and `shared` from `options`, else from the environment. Throws
  /// `ValueError` on a bad option or environment variable. It does not look at the disk.
  explicit CacheFolder(const CacheOptions& options = {});

  /// The folder's absolute path. Empty if it belongs in a home folder and there is none.
  const std::string& directory() const;
  /// The limit on the total size of its entries, in bytes.
  std::uint64_t max_size() const;
  /// Whether a runtime uses it even if other users own it or can write it.
  bool shared() const;
  /// Why a runtime could not store a kernel there now. Empty if it could.
  std::string problem() const;

  /// dropjit's files, the least recently used first. Links and files with other names are left
  /// out. A folder that has not been made yet has none, but an empty `directory` is an `Error`.
  std::vector<CacheFile> files() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// What pruning may keep. An absent limit does not apply.
struct CacheLimits {
  std::optional<std::uint64_t> size{};                 ///< Of all entries together, in bytes.
  std::optional<std::chrono::duration<double>> age{};  ///< Since an entry's last use.
};

/// Which of `files` to remove, the least recently used first, so that the entries that stay are
/// within `limits`. It also chooses unfinished files that are too old to have a writer still.
DROPJIT_API std::vector<CacheFile> files_to_prune(std::span<const CacheFile> files,
                                                  const CacheLimits& limits);

/// Reads a size such as "500M" or "1.5 GiB" as bytes, just as `DROPJIT_CACHE_MAX_SIZE` is read.
/// Throws a `ValueError` that opens with `origin`, such as the option that `size` was given to.
DROPJIT_API std::uint64_t parse_cache_size(std::string_view size, std::string_view origin = "size");

}  // namespace dropjit
