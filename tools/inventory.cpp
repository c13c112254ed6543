#include "inventory.hpp"

#include <algorithm>
#include <iterator>

#include "jit/text/format.hpp"
#include "jit/text/words.hpp"

namespace dropjit::tools {
namespace {

using jit::CacheFile;
using jit::fail;
using jit::lower_case;

bool matches(const CacheFile& file, const Query& query) {
  return (!query.larger_than || file.size > *query.larger_than) &&
         (!query.older_than || file.age() > *query.older_than) &&
         (!query.newer_than || file.age() <= *query.newer_than);
}

bool matches(const jit::Metadata& metadata, const Query& query) {
  return has_text(metadata.description.program, query.program) &&
         is_target(metadata.toolchain.target, query.target) &&
         query.dtype.matches(metadata.description.dtypes) &&
         query.shape.matches(metadata.description.shapes);
}

/// Names go up, and times and sizes go down, as in `ls`.
bool comes_before(const Listing& a, const Listing& b, SortKey key) {
  switch (key) {
    case SortKey::last_use: return a.file.last_use > b.file.last_use;
    case SortKey::created: return a.metadata.created > b.metadata.created;
    case SortKey::size: return a.file.size > b.file.size;
    case SortKey::compile_time: return a.metadata.compile_time > b.metadata.compile_time;
    case SortKey::program: return a.metadata.description.program < b.metadata.description.program;
    case SortKey::target: return a.metadata.toolchain.target < b.metadata.toolchain.target;
    case SortKey::id: break;
  }
  return a.file.name < b.file.name;
}

}  // namespace

Inventory::Inventory(std::string directory)
    : directory_(std::move(directory)), folder_(jit::Folder::open(directory_, jit::Trust::anyone)) {
  if (folder_) files_ = folder_->files();
}

std::vector<CacheFile> Inventory::files(CacheFile::Kind kind) const {
  std::vector<CacheFile> found;
  std::ranges::copy_if(files_, std::back_inserter(found),
                       [&](const CacheFile& file) { return file.kind == kind; });
  return found;
}

std::vector<Listing> Inventory::list(const Query& query) const {
  std::vector<Listing> listings;
  for (CacheFile& file : files(CacheFile::Kind::entry)) {
    if (!matches(file, query)) continue;
    Listing listing{std::move(file)};
    try {
      auto metadata = folder_->read_metadata(listing.file.id());
      if (!metadata) continue;  // Another process has just removed it.
      listing.metadata = std::move(*metadata);
    } catch (const Error& error) {
      listing.problem = error.what();
    }
    if (matches(listing.metadata, query)) listings.push_back(std::move(listing));
  }
  std::ranges::sort(listings, [&](const Listing& a, const Listing& b) {
    if (comes_before(a, b, query.sort)) return true;
    return !comes_before(b, a, query.sort) && a.file.name < b.file.name;
  });
  if (query.reverse) std::ranges::reverse(listings);
  if (query.limit && *query.limit < listings.size()) listings.resize(*query.limit);
  return listings;
}

std::pair<CacheFile, jit::Entry> Inventory::find(std::string_view prefix) const {
  // A file's name or path will do as well, as the shell completes those.
  const std::string start = lower_case(jit::trim(prefix.substr(prefix.rfind('/') + 1)));
  if (start.empty()) fail("expected the start of an entry's id, got '{}'", prefix);
  std::vector<CacheFile> found;
  bool newer = false;
  for (const CacheFile& file : files_) {
    if (!file.name.starts_with(start)) continue;
    if (file.kind == CacheFile::Kind::entry) found.push_back(file);
    newer = newer || file.kind == CacheFile::Kind::newer_entry;
  }
  if (found.size() > 1) {
    fail<Error>("'{}' starts {} ids, such as {} and {}: give more digits", prefix, found.size(),
                found[0].id(), found[1].id());
  }
  if (found.empty() && newer) fail<Error>("entry '{}' needs a newer dropjit to read it", prefix);
  try {
    if (auto entry = found.empty() ? std::nullopt : folder_->read(found[0].id())) {
      return {found[0], std::move(*entry)};
    }
  } catch (const jit::DamagedEntry& damage) {
    fail<Error>("entry {} is damaged: {}; 'dropjit cache verify --fix' removes it",
                jit::short_id(found[0].name), damage.what());
  }
  fail<Error>("no entry in {} has an id that starts with '{}'", directory_, prefix);
}

}  // namespace dropjit::tools
