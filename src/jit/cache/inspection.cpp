// The public view of the disk cache.

#include <dropjit/cache.hpp>

#include <algorithm>

#include "jit/cache/disk_cache.hpp"
#include "jit/text/format.hpp"
#include "jit/text/quantity.hpp"

namespace dropjit {

struct CacheFile::State {
  std::string entry_id() const {
    if (file.kind != Kind::entry) {
      jit::fail("cache: {} is not an entry that this release can read", file.name);
    }
    return file.id();
  }

  std::shared_ptr<const jit::Folder> folder;
  jit::StoredFile file;
};

CacheFile::CacheFile(std::shared_ptr<const State> state) : state_(std::move(state)) {}

CacheFile::Kind CacheFile::kind() const { return state_->file.kind; }
const std::string& CacheFile::name() const { return state_->file.name; }
std::string CacheFile::id() const { return state_->file.id(); }
std::uint64_t CacheFile::size() const { return state_->file.size; }
CacheFile::Time CacheFile::last_use() const { return state_->file.last_use; }

std::optional<EntryMetadata> CacheFile::metadata() const {
  auto found = state_->folder->read_metadata(state_->entry_id());
  if (!found) return std::nullopt;
  EntryMetadata by_name;
  for (auto& [field, value] : jit::stored_fields(std::move(*found))) {
    by_name.emplace(field, std::move(value));
  }
  return by_name;
}

std::optional<KernelImage> CacheFile::read() const {
  auto entry = state_->folder->read(state_->entry_id());
  if (!entry) return std::nullopt;
  return KernelImage{std::move(entry->source), std::move(entry->binary)};
}

bool CacheFile::remove() const {
  if (kind() == Kind::newer_entry) jit::fail("cache: only a newer dropjit may remove {}", name());
  return state_->folder->remove(state_->file);
}

struct CacheFolder::State {
  jit::DiskSettings settings;
};

CacheFolder::CacheFolder(const CacheOptions& options)
    : state_(std::make_shared<State>(State{jit::disk_settings(options)})) {}

const std::string& CacheFolder::directory() const { return state_->settings.directory; }
std::uint64_t CacheFolder::max_size() const { return state_->settings.max_size; }
bool CacheFolder::shared() const { return state_->settings.shared; }
std::string CacheFolder::problem() const { return jit::DiskCache(state_->settings).problem(); }

std::vector<CacheFile> CacheFolder::files() const {
  auto opened = jit::Folder::open(jit::require_directory(state_->settings), jit::Trust::anyone);
  if (!opened) return {};
  const auto folder = std::make_shared<const jit::Folder>(std::move(*opened));
  std::vector<CacheFile> listed;
  for (jit::StoredFile& file : folder->files()) {
    CacheFile::State state{folder, std::move(file)};
    listed.push_back(CacheFile(std::make_shared<CacheFile::State>(std::move(state))));
  }
  return listed;
}

std::vector<CacheFile> files_to_prune(std::span<const CacheFile> files, const CacheLimits& limits) {
  std::vector<CacheFile> by_use(files.begin(), files.end());
  std::ranges::sort(by_use, {}, [](const CacheFile& file) {
    return std::pair(file.last_use(), std::string_view(file.name()));
  });
  std::vector<jit::StoredFile> stored;
  stored.reserve(by_use.size());
  for (const CacheFile& file : by_use) {
    stored.push_back({file.kind(), file.name(), file.size(), file.last_use()});
  }
  std::vector<CacheFile> chosen;
  for (const std::size_t index : jit::surplus(stored, limits)) chosen.push_back(by_use[index]);
  return chosen;
}

std::uint64_t parse_cache_size(std::string_view size, std::string_view origin) {
  return jit::parse_size(origin, size);
}

}  // namespace dropjit
