// The command that sums up the cache.

#include <fmt/core.h>

#include <map>

#include "commands.hpp"
#include "quantities.hpp"
#include "report.hpp"
#include "terminal.hpp"

namespace dropjit::tools {

Answer stats(const Inventory& cache, std::uint64_t max_size, Format format) {
  Total all;
  Seconds compile_time{};
  std::size_t unreadable = 0;
  std::map<std::string, Total> programs;
  std::map<std::string, Total> targets;
  for (const Listing& listing : cache.list({})) {
    all.add(listing.file);
    if (!listing.problem.empty()) {
      ++unreadable;
      continue;
    }
    compile_time += listing.compile_time;
    programs[listing.field("program")].add(listing.file);
    targets[listing.field("target")].add(listing.file);
  }
  const Total temporary = total(cache.files(), CacheFile::Kind::unfinished);
  const Total newer = total(cache.files(), CacheFile::Kind::newer_entry);

  if (format == Format::json) {
    const auto groups = [](const std::map<std::string, Total>& totals) {
      Json array = Json::array();
      for (const auto& [name, sum] : totals) {
        array.push_back({{"name", name}, {"count", sum.count}, {"size", sum.size}});
      }
      return array;
    };
    return {dump({{"directory", cache.directory()},
                  {"entries", all.count},
                  {"size", all.size},
                  {"max_size", max_size},
                  {"compile_seconds", compile_time.count()},
                  {"unreadable", unreadable},
                  {"temporary", temporary.json()},
                  {"newer", newer.json()},
                  {"programs", groups(programs)},
                  {"targets", groups(targets)}})};
  }
  Table summary("<<");
  summary.add({"folder", cache.directory()});
  summary.add({"entries", fmt::format("{}", all.count)});
  summary.add({"size", fmt::format("{} of {}", format_size(all.size), format_size(max_size))});
  summary.add({"compile time", format_duration(compile_time)});
  if (unreadable > 0)
    summary.add({"unreadable", fmt::format("{}: run 'dropjit cache verify'", unreadable)});
  for (const auto& [label, sum] : {std::pair("unfinished", temporary), {"newer format", newer}}) {
    if (sum.count > 0)
      summary.add({label, fmt::format("{} ({})", sum.count, format_size(sum.size))});
  }
  std::string output = summary.render();
  for (const auto& [heading, totals] : {std::pair("PROGRAM", &programs), {"TARGET", &targets}}) {
    if (totals->empty()) continue;
    Table table("<>>");
    table.add({heading, "ENTRIES", "SIZE"});
    for (const auto& [name, sum] : *totals) {
      table.add({name, fmt::format("{}", sum.count), format_size(sum.size)});
    }
    output += fmt::format("\n{}", table.render());
  }
  return {output};
}

}  // namespace dropjit::tools
