#pragma once

/// @file
/// Inspecting and cleaning the disk cache. Nothing here creates a folder or loads a kernel, and
/// only `CacheFile::remove` changes anything. docs/cache.md describes the cache and its entries.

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

/// Thrown when a cache entry is damaged. The message says what is wrong with the entry.
class DROPJIT_API DamagedEntry : public Error {
 public:
  using Error::Error;
};

/// An entry's metadata, by name. The names are those of the entry format, such as "program",
/// "shapes", "target" and "created". All of the format's names are present, and later releases may
/// add more. The values come from the file, so escape them before you print them to a terminal.
using EntryMetadata = std::map<std::string, std::string>;

/// One of dropjit's files in a cache folder. Its size and time of last use date from when the
/// folder was listed. Other processes may replace or remove the file at any moment. Copying a
/// `CacheFile` is cheap.
class DROPJIT_API CacheFile {
 public:
  /// What a file holds, judging by its name.
  enum class Kind : std::uint8_t {
    entry,        ///< A kernel, in a format that this release reads.
    newer_entry,  ///< A kernel in a later format, which this release neither reads nor removes.
    unfinished,   ///< An entry that is being written, or whose writer was killed.
  };
  /// A time in seconds since 1970. It is a double so that no file's timestamp can overflow it.
  using Time = std::chrono::time_point<std::chrono::system_clock, std::chrono::duration<double>>;

  /// What the file holds.
  Kind kind() const;
  /// The file's name within its folder.
  const std::string& name() const;
  /// The kernel's id: the 32 hexadecimal digits that the name starts with.
  std::string id() const;
  /// The file's size in bytes.
  std::uint64_t size() const;
  /// When a runtime last wrote or loaded the file. `metadata` and `read` do not count as uses.
  Time last_use() const;

  /// Reads the entry's metadata, or returns nothing if the file has been removed. It reads only the
  /// start of the file, and throws `DamagedEntry` if that part is damaged. Throws `ValueError`
  /// unless the file's kind is `Kind::entry`.
  std::optional<EntryMetadata> metadata() const;
  /// Reads the entry's source text and binary, or returns nothing if the file has been removed. It
  /// checks the whole file, and throws `DamagedEntry` for any damage. Throws `ValueError` unless
  /// the file's kind is `Kind::entry`.
  std::optional<KernelImage> read() const;
  /// Deletes the file, which is safe while other processes use the cache. Returns false if the file
  /// had already been removed. Throws `ValueError` for a `Kind::newer_entry`.
  bool remove() const;

 private:
  friend class CacheFolder;
  struct State;
  explicit CacheFile(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

/// The folder in which a runtime with the same options keeps its kernels. This class runs no code
/// from the folder, so it can also read a folder that a runtime would not trust.
///
/// Any number of threads may use a `CacheFolder` or a `CacheFile` at once. When a system call
/// fails, both classes throw an `Error` that names the path.
class DROPJIT_API CacheFolder {
 public:
  /// Takes `directory`, `max_size` and `shared` from `options`, else from the environment. Throws
  /// `ValueError` on a bad option or environment variable. It does not look at the disk.
  explicit CacheFolder(const CacheOptions& options = {});

  /// The folder's absolute path. It is empty if the default location applies and the user has no
  /// home folder.
  const std::string& directory() const;
  /// The limit on the total size of the folder's entries, in bytes.
  std::uint64_t max_size() const;
  /// Whether a runtime uses the folder even if other users own it or can write to it.
  bool shared() const;
  /// Why a runtime could not store a kernel in the folder at the moment. Empty if it could.
  std::string problem() const;

  /// Lists dropjit's files, the least recently used first. Links, and files that are not named as
  /// dropjit's are, are left out. The list is empty if the folder does not exist yet. Throws
  /// `Error` if `directory()` is empty.
  std::vector<CacheFile> files() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The limits that `files_to_prune` enforces. An absent limit does not apply.
struct CacheLimits {
  /// The largest total size of the entries, in bytes.
  std::optional<std::uint64_t> size{};
  /// The longest time since an entry's last use.
  std::optional<std::chrono::duration<double>> age{};
};

/// Chooses which of `files` to remove so that the remaining entries are within `limits`. The least
/// recently used go first. It also chooses unfinished files that are so old that their writer must
/// have died. It removes nothing itself.
DROPJIT_API std::vector<CacheFile> files_to_prune(std::span<const CacheFile> files,
                                                  const CacheLimits& limits);

/// Converts a size such as "500M" or "1.5 GiB" to bytes. The syntax is that of
/// `DROPJIT_CACHE_MAX_SIZE`. A bad size throws a `ValueError` whose message starts with `origin`,
/// so pass the name of the option that the size came from.
DROPJIT_API std::uint64_t parse_cache_size(std::string_view size, std::string_view origin = "size");

}  // namespace dropjit
