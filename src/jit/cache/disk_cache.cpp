#include "jit/cache/disk_cache.hpp"

#include <exception>

#include "jit/cache/random.hpp"
#include "jit/text/format.hpp"

namespace dropjit::jit {
namespace {

constexpr std::chrono::hours longest_write{1};

}  // namespace

std::vector<CacheFile> surplus(std::span<const CacheFile> files, const Limits& limits) {
  std::uint64_t size = 0;
  for (const CacheFile& file : files) {
    if (file.kind == CacheFile::Kind::entry) size += file.size;
  }
  std::vector<CacheFile> chosen;
  for (const CacheFile& file : files) {
    if (file.kind == CacheFile::Kind::temporary && file.age() > longest_write) {
      chosen.push_back(file);
    } else if (file.kind == CacheFile::Kind::entry &&
               ((limits.size && size > *limits.size) || (limits.age && file.age() > *limits.age))) {
      chosen.push_back(file);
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
      // Processes that each store only a little must also take their turn at measuring the folder.
      // With no shared counter to say whose turn it is, each starts counting at a random point.
      bytes_stored_(random_bits() % slack_) {}

std::optional<Folder> DiskCache::open() const {
  return Folder::open(require_directory(settings_), trust());
}

std::optional<std::string> DiskCache::find(std::string_view id, std::string_view source) const {
  const auto folder = open();
  auto entry = folder ? folder->read(id) : std::nullopt;
  // The hash only finds the entry: the text decides whether it runs.
  if (!entry || entry->source != source) return std::nullopt;
  folder->touch(id);
  return std::move(entry->binary);
}

void DiskCache::store(std::string_view id, const Entry& entry) {
  if (settings_.max_size == 0) return;
  const std::string bytes = encode_entry(entry);
  if (bytes.size() > settings_.max_size) {
    fail<Error>("an entry of {} does not fit the cache's limit of {}", format_size(bytes.size()),
                format_size(settings_.max_size));
  }
  const Folder folder = Folder::create(require_directory(settings_), trust());
  if (bytes_stored_.fetch_add(bytes.size()) % slack_ + bytes.size() >= slack_) {
    make_room(folder, bytes.size());
  }
  folder.publish(id, bytes);
  ++writes_;
}

void DiskCache::make_room(const Folder& folder, std::uint64_t size) {
  const std::uint64_t kept = settings_.max_size - std::min(size + slack_, settings_.max_size);
  // In a shared folder some files may not be ours to remove, which must not save the others.
  std::exception_ptr failure;
  for (const CacheFile& file : surplus(folder.files(), {.size = kept})) {
    try {
      if (folder.remove(file) && file.kind == CacheFile::Kind::entry) ++evictions_;
    } catch (const Error&) {
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace dropjit::jit
