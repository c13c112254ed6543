#include "jit/cache/disk_cache.hpp"

#include <unistd.h>

#include <cerrno>
#include <exception>
#include <filesystem>
#include <system_error>

#include "jit/cache/random.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

constexpr std::chrono::hours longest_write{1};

}  // namespace

std::vector<std::size_t> surplus(std::span<const StoredFile> files, const CacheLimits& limits) {
  std::uint64_t size = 0;
  for (const StoredFile& file : files) {
    if (file.kind == CacheFile::Kind::entry) size += file.size;
  }
  const CacheFile::Time now = std::chrono::system_clock::now();
  std::vector<std::size_t> chosen;
  for (std::size_t index = 0; index < files.size(); ++index) {
    const StoredFile& file = files[index];
    const auto age = now - file.last_use;
    if (file.kind == CacheFile::Kind::unfinished && age > longest_write) {
      chosen.push_back(index);
    } else if (file.kind == CacheFile::Kind::entry &&
               ((limits.size && size > *limits.size) || (limits.age && age > *limits.age))) {
      chosen.push_back(index);
      size -= file.size;
    }
  }
  return chosen;
}

const std::string& require_directory(const DiskSettings& settings) {
  if (settings.directory.empty()) {
    fail<Error>("there is no home folder for the cache: set HOME or DROPJIT_CACHE_DIR");
  }
  return settings.directory;
}

DiskCache::DiskCache(DiskSettings settings)
    : settings_(std::move(settings)),
      slack_(std::max<std::uint64_t>(settings_.max_size / 16, 1)),
      // The folder is measured whenever this count passes a multiple of `slack_`. Processes share
      // no counter, so each starts at a random point. Otherwise processes that each store only a
      // little would never measure it.
      bytes_stored_(random_bits() % slack_) {}

std::optional<Folder> DiskCache::open() const {
  return Folder::open(require_directory(settings_), trust());
}

std::optional<std::string> DiskCache::find(std::string_view id, std::string_view source) const {
  const auto folder = open();
  auto entry = folder ? folder->read(id) : std::nullopt;
  // Compare the source text too, so that a hash collision cannot run the wrong kernel.
  if (!entry || entry->source != source) return std::nullopt;
  folder->touch(id);
  return std::move(entry->binary);
}

void DiskCache::store(std::string_view id, const Entry& entry) {
  if (settings_.max_size == 0) return;
  const std::string bytes = encode_entry(entry);
  if (bytes.size() > settings_.max_size) {
    fail<Error>("an entry of {} B does not fit the cache's limit of {} B", bytes.size(),
                settings_.max_size);
  }
  const Folder folder = Folder::create(require_directory(settings_), trust());
  if (bytes_stored_.fetch_add(bytes.size()) % slack_ + bytes.size() >= slack_) {
    make_room(folder, bytes.size());
  }
  folder.publish(id, bytes);
  ++writes_;
}

std::string DiskCache::problem() const {
  try {
    open();
  } catch (const Error& error) {
    return error.what();
  }
  // If the folder does not exist yet, check the nearest parent that does: it will be created there.
  std::filesystem::path nearest = settings_.directory;
  while (access(nearest.c_str(), W_OK) != 0) {
    const int code = errno;
    if (code != ENOENT || !nearest.has_relative_path()) {
      return text("cannot write to {}: {}", nearest.native(),
                  std::generic_category().message(code));
    }
    nearest = nearest.parent_path();
  }
  std::error_code ignored;
  return std::filesystem::space(nearest, ignored).available == 0 ? "its disk is full" : "";
}

void DiskCache::make_room(const Folder& folder, std::uint64_t size) {
  const std::uint64_t kept = settings_.max_size - std::min(size + slack_, settings_.max_size);
  // In a shared folder, this user may not be allowed to remove some files. The others must still be
  // removed, so a failure is thrown only at the end.
  std::exception_ptr failure;
  const std::vector<StoredFile> files = folder.files();
  for (const std::size_t index : surplus(files, {.size = kept})) {
    const StoredFile& file = files[index];
    try {
      if (folder.remove(file) && file.kind == CacheFile::Kind::entry) ++evictions_;
    } catch (const Error&) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace dropjit::jit
