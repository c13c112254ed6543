// The commands that can remove files: verify, prune and clear.

#include <fmt/core.h>

#include "commands.hpp"
#include "quantities.hpp"
#include "report.hpp"
#include "terminal.hpp"

namespace dropjit::tools {
namespace {

/// Removes `files`, and returns those that are gone. Each failure is added to `answer`.
std::vector<CacheFile> remove_files(const std::vector<CacheFile>& files, Answer& answer) {
  std::vector<CacheFile> gone;
  for (const CacheFile& file : files) {
    try {
      file.remove();
      gone.push_back(file);
    } catch (const Error& error) {
      answer.failures.emplace_back(error.what());
    }
  }
  return gone;
}

Answer remove_and_report(const Inventory& cache, const std::vector<CacheFile>& chosen, bool dry_run,
                         Format format) {
  Answer answer;
  const std::vector<CacheFile> gone = dry_run ? chosen : remove_files(chosen, answer);
  const Total before = total(cache.files(), CacheFile::Kind::entry);
  const Total removed = total(gone, CacheFile::Kind::entry);
  const Total kept{before.count - removed.count, before.size - removed.size};
  const Total temporary = total(gone, CacheFile::Kind::unfinished);

  Json ids = Json::array();
  Table table("<>>");
  for (const CacheFile& file : gone) {
    if (file.kind() != CacheFile::Kind::entry) continue;
    ids.push_back(file.id());
    if (dry_run) table.add({short_id(file), format_size(file.size()), ago(file)});
  }
  if (format == Format::json) {
    answer.output = dump({{"dry_run", dry_run},
                          {"removed", removed.json()},
                          {"kept", kept.json()},
                          {"temporary", temporary.json()},
                          {"newer", total(cache.files(), CacheFile::Kind::newer_entry).json()},
                          {"ids", ids}});
    return answer;
  }
  answer.output = fmt::format(
      "{}{} {} ({}){}, leaving {} ({}).\n{}", table.render(), dry_run ? "Would remove" : "Removed",
      entries(removed.count), format_size(removed.size),
      temporary.count == 0
          ? ""
          : " and " + counted(temporary.count, "unfinished file", "unfinished files"),
      kept.count, format_size(kept.size), newer_note(cache));
  return answer;
}

}  // namespace

Answer verify(const Inventory& cache, bool fix, Format format) {
  Answer answer;
  std::size_t sound = 0;
  std::size_t removed = 0;
  Json damaged = Json::array();
  Table table("<<");
  for (const CacheFile& file : cache.files()) {
    if (file.kind() != CacheFile::Kind::entry) continue;
    try {
      if (file.read()) ++sound;
    } catch (const DamagedEntry& damage) {
      const bool gone = fix && !remove_files({file}, answer).empty();
      if (gone) ++removed;
      damaged.push_back({{"id", file.id()}, {"problem", damage.what()}, {"removed", gone}});
      table.add({short_id(file), damage.what()});
    } catch (const Error& error) {
      // The file could not be read, but it may not be damaged, so it stays.
      answer.failures.emplace_back(error.what());
    }
  }
  answer.output =
      format == Format::json
          ? dump({{"sound", sound},
                  {"damaged", damaged},
                  {"newer", total(cache.files(), CacheFile::Kind::newer_entry).json()},
                  {"errors", answer.failures}})
          : fmt::format("{}{} sound, {} damaged{}.\n{}", table.render(), sound, damaged.size(),
                        fix ? fmt::format(", {} removed", removed) : "", newer_note(cache));
  if (!fix && !damaged.empty()) {
    answer.failures.emplace_back("the cache has damaged entries: --fix removes them");
  }
  return answer;
}

Answer prune(const Inventory& cache, const CacheLimits& limits, bool dry_run, Format format) {
  return remove_and_report(cache, files_to_prune(cache.files(), limits), dry_run, format);
}

Answer clear(const Inventory& cache, bool dry_run, Format format) {
  std::vector<CacheFile> files = cache.files();
  std::erase_if(files,
                [](const CacheFile& file) { return file.kind() == CacheFile::Kind::newer_entry; });
  return remove_and_report(cache, files, dry_run, format);
}

}  // namespace dropjit::tools
