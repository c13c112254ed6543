#include "commands.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <ctime>
#include <map>

#include "disassemble.hpp"
#include "jit/cache/misses.hpp"
#include "jit/text/format.hpp"
#include "jit/text/words.hpp"
#include "machine.hpp"
#include "terminal.hpp"

namespace dropjit::tools {
namespace {

using jit::CacheFile;
using jit::format_duration;
using jit::format_size;
using jit::text;
using Json = nlohmann::ordered_json;
using Kind = CacheFile::Kind;

/// Pure ASCII, so that it is as safe on a terminal as in a parser, whatever bytes went in.
std::string dump(const Json& document) {
  return document.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

Json or_null(const std::string& value) { return value.empty() ? Json() : Json(value); }

/// RFC 3339, in UTC. A time beyond its years is moved to their edge.
std::string timestamp(jit::FileTime time) {
  constexpr double end_of_9999 = 253'402'300'799;
  const auto seconds =
      static_cast<std::time_t>(std::clamp(time.time_since_epoch().count(), 0.0, end_of_9999));
  std::tm parts{};
  std::array<char, 32> buffer{};
  std::strftime(buffer.data(), buffer.size(), "%FT%TZ", gmtime_r(&seconds, &parts));
  return buffer.data();
}

std::string ago(const CacheFile& file) {
  return file.age() < jit::Seconds(10) ? "just now" : format_duration(file.age()) + " ago";
}

std::string short_id(const CacheFile& file) { return std::string(jit::short_id(file.name)); }

std::string path_of(const Inventory& cache, const CacheFile& file) {
  return text("{}/{}", cache.directory(), file.name);
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return text("{} {}", count, count == 1 ? one : many);
}

std::string entries(std::size_t count) { return counted(count, "entry", "entries"); }

/// A number of files and their size.
struct Total {
  std::size_t count = 0;
  std::uint64_t size = 0;

  void add(const CacheFile& file) {
    ++count;
    size += file.size;
  }
  Json json() const { return {{"count", count}, {"size", size}}; }
};

Total total(const std::vector<CacheFile>& files, Kind kind) {
  Total sum;
  for (const CacheFile& file : files) {
    if (file.kind == kind) sum.add(file);
  }
  return sum;
}

std::string newer_note(const Inventory& cache) {
  const std::size_t count = total(cache.files(), Kind::newer_entry).count;
  return count == 0 ? "" : text("Left alone: {} of a newer dropjit.\n", entries(count));
}

Json json_of(const Listing& listing) {
  Json object{{"id", listing.file.id()},
              {"size", listing.file.size},
              {"last_use", timestamp(listing.file.last_use)}};
  if (!listing.problem.empty()) {
    object["problem"] = listing.problem;
    return object;
  }
  for (const auto& [name, value] : jit::labelled_parts(listing.metadata)) object[name] = *value;
  object["release"] = listing.metadata.release;
  object["created"] = timestamp(listing.metadata.created);
  object["compile_seconds"] = jit::Seconds(listing.metadata.compile_time).count();
  return object;
}

/// Each dtype once, and that of keys only if there is no other.
std::string main_dtypes(std::string_view dtypes) {
  std::vector<std::string_view> distinct;
  for (const std::string_view dtype : jit::split(dtypes, ", ")) {
    if (std::ranges::find(distinct, dtype) == distinct.end()) distinct.push_back(dtype);
  }
  if (distinct.size() > 1) std::erase(distinct, "uint64");
  return jit::join(distinct, ",");
}

std::string program_cell(const Listing& listing) {
  const jit::Description& description = listing.metadata.description;
  if (!listing.problem.empty()) return "(unreadable)";
  if (description.kernel == "1 of 1") return description.program;
  return text("{} ({})", description.program, description.kernel);
}

/// The first line in which two texts differ, and its number.
std::pair<std::size_t, jit::Difference> first_difference(std::string_view a, std::string_view b) {
  const std::string_view same(a.begin(), std::ranges::mismatch(a, b).in1);
  const std::size_t start = same.rfind('\n') + 1;
  const auto line = [&](std::string_view source) {
    return std::string(source.substr(start, source.find('\n', start) - start));
  };
  const std::size_t number = std::ranges::count(same, '\n') + 1;
  return {number, {"source", line(a), line(b)}};
}

/// Removes what it can of `files`, and returns those that are gone.
std::vector<CacheFile> remove_files(const Inventory& cache, const std::vector<CacheFile>& files,
                                    Answer& answer) {
  std::vector<CacheFile> gone;
  for (const CacheFile& file : files) {
    try {
      cache.folder().remove(file);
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
  const std::vector<CacheFile> gone = dry_run ? chosen : remove_files(cache, chosen, answer);
  const Total before = total(cache.files(), Kind::entry);
  const Total removed = total(gone, Kind::entry);
  const Total kept{before.count - removed.count, before.size - removed.size};
  const Total temporary = total(gone, Kind::temporary);

  Json ids = Json::array();
  Table table("<>>");
  for (const CacheFile& file : gone) {
    if (file.kind != Kind::entry) continue;
    ids.push_back(file.id());
    if (dry_run) table.add({short_id(file), format_size(file.size), ago(file)});
  }
  if (format == Format::json) {
    answer.output = dump({{"dry_run", dry_run},
                          {"removed", removed.json()},
                          {"kept", kept.json()},
                          {"temporary", temporary.json()},
                          {"newer", total(cache.files(), Kind::newer_entry).json()},
                          {"ids", ids}});
    return answer;
  }
  answer.output =
      text("{}{} {} ({}){}, leaving {} ({}).\n{}", table.render(),
           dry_run ? "Would remove" : "Removed", entries(removed.count), format_size(removed.size),
           temporary.count == 0
               ? ""
               : " and " + counted(temporary.count, "unfinished file", "unfinished files"),
           kept.count, format_size(kept.size), newer_note(cache));
  return answer;
}

}  // namespace

Answer list(const Inventory& cache, const Query& query, Format format) {
  const std::vector<Listing> listings = cache.list(query);
  if (format == Format::json) {
    Json array = Json::array();
    for (const Listing& listing : listings) array.push_back(json_of(listing));
    return {dump(array)};
  }
  if (listings.empty()) {
    const bool any = total(cache.files(), Kind::entry).count > 0;
    return {text("No {}entries in {}.\n{}", any ? "matching " : "", escaped(cache.directory()),
                 newer_note(cache))};
  }
  Table table("<<<<<>>>");
  table.add({"ID", "PROGRAM", "SHAPES", "DTYPE", "TARGET", "SIZE", "COMPILE", "LAST USE"});
  for (const Listing& listing : listings) {
    const auto& [file, metadata, problem] = listing;
    table.add({short_id(file), program_cell(listing), metadata.description.shapes,
               main_dtypes(metadata.description.dtypes), metadata.toolchain.target,
               format_size(file.size),
               problem.empty() ? format_duration(metadata.compile_time) : "", ago(file)});
  }
  return {table.render()};
}

Answer show(const Inventory& cache, std::string_view id, bool assembly, Format format) {
  const auto [file, entry] = cache.find(id);
  const std::string code = assembly ? disassemble(entry.binary) : "";
  if (format == Format::json) {
    Json object = json_of({file, entry.metadata});
    object["path"] = path_of(cache, file);
    object["binary_size"] = entry.binary.size();
    object["source"] = entry.source;
    if (assembly) object["assembly"] = code;
    return {dump(object)};
  }
  Table table("<<");
  table.add({"id", file.id()});
  for (const auto& [name, value] : jit::labelled_parts(entry.metadata)) {
    if (!value->empty()) table.add({std::string(name), *value});
  }
  table.add(
      {"compiled", text("{} in {}, by dropjit {}", timestamp(entry.metadata.created),
                        format_duration(entry.metadata.compile_time), entry.metadata.release)});
  table.add({"last use", text("{} ({})", timestamp(file.last_use), ago(file))});
  table.add({"size", text("{}, of which {} is the binary", format_size(file.size),
                          format_size(entry.binary.size()))});
  table.add({"file", path_of(cache, file)});
  return {text("{}\n{}{}{}", table.render(), escaped_lines(entry.source), assembly ? "\n" : "",
               assembly ? escaped_lines(code) : "")};
}

Answer diff(const Inventory& cache, std::string_view first, std::string_view second,
            Format format) {
  const auto [file_a, a] = cache.find(first);
  const auto [file_b, b] = cache.find(second);
  Json parts = Json::array();
  Table table("<<");
  const auto add = [&](const jit::Difference& difference, std::string label) {
    parts.push_back({{"part", difference.part}, {"a", difference.before}, {"b", difference.after}});
    table.add({std::move(label), text("- {}", difference.before)});
    table.add({"", text("+ {}", difference.after)});
  };
  for (const auto& difference : jit::differences(a.metadata, b.metadata)) {
    add(difference, std::string(difference.part));
  }
  if (a.source != b.source) {
    const auto [line, difference] = first_difference(a.source, b.source);
    add(difference, text("source, from line {}", line));
    parts.back()["line"] = line;
  }
  if (format == Format::json) {
    return {dump({{"a", file_a.id()}, {"b", file_b.id()}, {"differences", parts}})};
  }
  return {parts.empty() ? "They are the same entry.\n" : table.render()};
}

Answer stats(const Inventory& cache, std::uint64_t max_size, Format format) {
  Total all;
  jit::Seconds compile_time{};
  std::size_t unreadable = 0;
  std::map<std::string, Total> programs;
  std::map<std::string, Total> targets;
  for (const auto& [file, metadata, problem] : cache.list({})) {
    all.add(file);
    if (!problem.empty()) {
      ++unreadable;
      continue;
    }
    compile_time += metadata.compile_time;
    programs[metadata.description.program].add(file);
    targets[metadata.toolchain.target].add(file);
  }
  const Total temporary = total(cache.files(), Kind::temporary);
  const Total newer = total(cache.files(), Kind::newer_entry);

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
  summary.add({"entries", text("{}", all.count)});
  summary.add({"size", text("{} of {}", format_size(all.size), format_size(max_size))});
  summary.add({"compile time", format_duration(compile_time)});
  if (unreadable > 0)
    summary.add({"unreadable", text("{}: run 'dropjit cache verify'", unreadable)});
  for (const auto& [label, sum] : {std::pair("unfinished", temporary), {"newer format", newer}}) {
    if (sum.count > 0) summary.add({label, text("{} ({})", sum.count, format_size(sum.size))});
  }
  std::string output = summary.render();
  for (const auto& [heading, totals] : {std::pair("PROGRAM", &programs), {"TARGET", &targets}}) {
    if (totals->empty()) continue;
    Table table("<>>");
    table.add({heading, "ENTRIES", "SIZE"});
    for (const auto& [name, sum] : *totals) {
      table.add({name, text("{}", sum.count), format_size(sum.size)});
    }
    output += text("\n{}", table.render());
  }
  return {output};
}

Answer verify(const Inventory& cache, bool fix, Format format) {
  Answer answer;
  std::size_t sound = 0;
  std::size_t removed = 0;
  Json damaged = Json::array();
  Table table("<<");
  for (const CacheFile& file : cache.files(Kind::entry)) {
    try {
      if (cache.folder().read(file.id())) ++sound;
    } catch (const jit::DamagedEntry& damage) {
      const bool gone = fix && !remove_files(cache, {file}, answer).empty();
      if (gone) ++removed;
      damaged.push_back({{"id", file.id()}, {"problem", damage.what()}, {"removed", gone}});
      table.add({short_id(file), damage.what()});
    } catch (const Error& error) {
      // The entry may well be sound, so it stays.
      answer.failures.emplace_back(error.what());
    }
  }
  answer.output = format == Format::json
                      ? dump({{"sound", sound},
                              {"damaged", damaged},
                              {"newer", total(cache.files(), Kind::newer_entry).json()},
                              {"errors", answer.failures}})
                      : text("{}{} sound, {} damaged{}.\n{}", table.render(), sound, damaged.size(),
                             fix ? text(", {} removed", removed) : "", newer_note(cache));
  if (!fix && !damaged.empty()) {
    answer.failures.emplace_back("the cache has damaged entries: --fix removes them");
  }
  return answer;
}

Answer prune(const Inventory& cache, const jit::Limits& limits, bool dry_run, Format format) {
  return remove_and_report(cache, jit::surplus(cache.files(), limits), dry_run, format);
}

Answer clear(const Inventory& cache, bool dry_run, Format format) {
  std::vector<CacheFile> files = cache.files();
  std::erase_if(files, [](const CacheFile& file) { return file.kind == Kind::newer_entry; });
  return remove_and_report(cache, files, dry_run, format);
}

Answer info(const jit::DiskSettings& settings, Format format) {
  const auto [cpu, cpu_compiler, threads, cuda, cache_problem] = examine_machine(settings);
  if (format == Format::json) {
    const auto component = [](const jit::cuda::Component& library) {
      return Json{{"version", or_null(library.version)}, {"problem", or_null(library.problem)}};
    };
    Json devices = Json::array();
    for (const auto& device : cuda.devices) {
      devices.push_back({{"name", device.name}, {"target", device.architecture}});
    }
    return {dump({{"version", DROPJIT_VERSION},
                  {"cpu",
                   {{"target", cpu.name},
                    {"triple", cpu.triple},
                    {"features", cpu.features},
                    {"compiler", cpu_compiler}}},
                  {"threads", threads},
                  {"nvrtc", component(cuda.nvrtc)},
                  {"driver", component(cuda.driver)},
                  {"devices", devices},
                  {"cache",
                   {{"directory", or_null(settings.directory)},
                    {"max_size", settings.max_size},
                    {"shared", settings.shared},
                    {"problem", or_null(cache_problem)}}}})};
  }
  const auto component = [](const jit::cuda::Component& library) {
    return library.problem.empty() ? library.version : text("none: {}", library.problem);
  };
  Table table("<<");
  table.add({"version", DROPJIT_VERSION});
  table.add({"CPU target", text("{} ({})", cpu.name, cpu_compiler)});
  table.add({"threads", text("{}", threads)});
  table.add({"NVRTC", component(cuda.nvrtc)});
  table.add({"CUDA driver", component(cuda.driver)});
  if (cuda.devices.empty()) {
    table.add({"devices", cuda.driver.problem.empty() ? "none: the driver sees no GPU"
                                                      : "none: no usable driver"});
  }
  for (std::size_t i = 0; i < cuda.devices.size(); ++i) {
    table.add(
        {text("cuda:{}", i), text("{} ({})", cuda.devices[i].name, cuda.devices[i].architecture)});
  }
  table.add({"cache", settings.directory.empty() ? "none" : settings.directory});
  table.add({"cache limit", format_size(settings.max_size)});
  if (settings.shared) table.add({"cache shared", "yes"});
  if (!cache_problem.empty()) table.add({"cache problem", cache_problem});
  return {table.render()};
}

}  // namespace dropjit::tools
