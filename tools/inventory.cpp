#include "inventory.hpp"

#include <algorithm>

#include "fail.hpp"
#include "words.hpp"

namespace dropjit::tools {
namespace {

Listing listing_of(const CacheFile& file, EntryMetadata metadata) {
  const std::chrono::microseconds compile_time(std::stoll(metadata.at("compile_microseconds")));
  const std::chrono::seconds created(std::stoll(metadata.at("created")));
  return {file, std::move(metadata), compile_time, std::chrono::sys_seconds(created)};
}

bool matches(const CacheFile& file, const Query& query) {
  return (!query.larger_than || file.size() > *query.larger_than) &&
         (!query.older_than || age_of(file) > *query.older_than) &&
         (!query.newer_than || age_of(file) <= *query.newer_than);
}

bool matches(const Listing& listing, const Query& query) {
  return has_text(listing.field("program"), query.program) &&
         is_target(listing.field("target"), query.target) &&
         query.dtype.matches(listing.field("dtypes")) &&
         query.shape.matches(listing.field("shapes"));
}

/// Names sort in ascending order, and times and sizes in descending order, as in `ls`.
bool comes_before(const Listing& a, const Listing& b, SortKey key) {
  switch (key) {
    case SortKey::last_use: return a.file.last_use() > b.file.last_use();
    case SortKey::created: return a.created > b.created;
    case SortKey::size: return a.file.size() > b.file.size();
    case SortKey::compile_time: return a.compile_time > b.compile_time;
    case SortKey::program: return a.field("program") < b.field("program");
    case SortKey::target: return a.field("target") < b.field("target");
    case SortKey::id: break;
  }
  return a.file.name() < b.file.name();
}

}  // namespace

Seconds age_of(const CacheFile& file) {
  return CacheFile::Time(std::chrono::system_clock::now()) - file.last_use();
}

std::string short_id(const CacheFile& file) { return file.id().substr(0, 12); }

const std::string& Listing::field(const std::string& name) const {
  static const std::string unknown;
  return problem.empty() ? metadata.at(name) : unknown;
}

Inventory::Inventory(const CacheFolder& folder)
    : directory_(folder.directory()), files_(folder.files()) {}

std::vector<Listing> Inventory::list(const Query& query) const {
  std::vector<Listing> listings;
  for (const CacheFile& file : files_) {
    if (file.kind() != CacheFile::Kind::entry || !matches(file, query)) continue;
    Listing listing{file};
    try {
      auto metadata = file.metadata();
      if (!metadata) continue;  // Another process has just removed it.
      listing = listing_of(file, std::move(*metadata));
    } catch (const Error& error) {
      listing.problem = error.what();
    }
    if (matches(listing, query)) listings.push_back(std::move(listing));
  }
  std::ranges::sort(listings, [&](const Listing& a, const Listing& b) {
    if (comes_before(a, b, query.sort)) return true;
    return !comes_before(b, a, query.sort) && a.file.name() < b.file.name();
  });
  if (query.reverse) std::ranges::reverse(listings);
  while (query.limit && listings.size() > *query.limit) listings.pop_back();
  return listings;
}

std::pair<Listing, KernelImage> Inventory::find(std::string_view prefix) const {
  // Also accept a file's name or path, since the shell completes those.
  const std::string start = lower_case(trim(prefix.substr(prefix.rfind('/') + 1)));
  if (start.empty()) fail("expected the start of an entry's id, got '{}'", prefix);
  std::vector<CacheFile> found;
  bool newer = false;
  for (const CacheFile& file : files_) {
    if (!file.name().starts_with(start)) continue;
    if (file.kind() == CacheFile::Kind::entry) found.push_back(file);
    newer = newer || file.kind() == CacheFile::Kind::newer_entry;
  }
  if (found.size() > 1) {
    fail<Error>("'{}' is the start of {} ids, such as {} and {}: give more digits", prefix,
                found.size(), found[0].id(), found[1].id());
  }
  if (found.empty() && newer) fail<Error>("entry '{}' needs a newer dropjit to read it", prefix);
  try {
    auto image = found.empty() ? std::nullopt : found[0].read();
    if (auto metadata = image ? found[0].metadata() : std::nullopt) {
      return {listing_of(found[0], std::move(*metadata)), std::move(*image)};
    }
  } catch (const DamagedEntry& damage) {
    fail<Error>("entry {} is damaged: {}; 'dropjit cache verify --fix' removes it",
                short_id(found[0]), damage.what());
  }
  fail<Error>("no entry in {} has an id that starts with '{}'", directory_, prefix);
}

}  // namespace dropjit::tools
