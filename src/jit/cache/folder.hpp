#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "jit/cache/entry.hpp"

namespace dropjit::jit {

/// A regular file whose name marks it as dropjit's. `CacheFile` is its public form.
struct StoredFile {
  CacheFile::Kind kind = CacheFile::Kind::entry;
  std::string name;
  std::uint64_t size = 0;
  CacheFile::Time last_use{};  ///< When it was written, or last loaded.

  std::string id() const { return name.substr(0, entry_id_digits); }
};

/// The name of the file that holds entry `id`.
std::string entry_name(std::string_view id);

/// An open file, closed when this is destroyed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// Whose files a folder accepts.
enum class Trust : std::uint8_t {
  own,     ///< Only files that nobody but this user or root can have written.
  anyone,  ///< For a deliberately shared folder, or for inspection, which runs no kernel.
};

/// The cache's folder. All access goes through one descriptor, so the folder that was checked is
/// the one that is used, and no link in it is followed. It takes no lock: other processes may add
/// and remove files at any moment. A failure of the system is an `Error` that names the path.
class Folder {
 public:
  /// Nothing if there is no such folder.
  static std::optional<Folder> open(const std::string& path, Trust trust);
  /// Opens the folder, first making it and its parents if need be.
  static Folder create(const std::string& path, Trust trust);

  /// dropjit's files, the least recently used first.
  std::vector<StoredFile> files() const;

  /// The checked entry, or nothing if there is none. Throws `DamagedEntry`.
  std::optional<Entry> read(std::string_view id) const;
  /// As `read`, but it reads only the start of the file, and so misses damage to the rest.
  std::optional<Metadata> read_metadata(std::string_view id) const;

  /// Writes `bytes` as entry `id`, atomically: a reader sees the whole file or none of it.
  void publish(std::string_view id, std::string_view bytes) const;
  /// Records that an entry was used just now, if the folder allows that.
  void touch(std::string_view id) const;
  /// False if the file was already gone.
  bool remove(const StoredFile& file) const;

 private:
  struct OpenEntry;

  Folder(Descriptor descriptor, std::string path, Trust trust)
      : descriptor_(std::move(descriptor)), path_(std::move(path)), trust_(trust) {}

  std::optional<OpenEntry> open_entry(std::string_view id) const;

  Descriptor descriptor_;
  std::string path_;
  Trust trust_;
};

}  // namespace dropjit::jit
