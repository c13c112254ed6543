// The commands that take a program's text: build and explain.

#include <dropjit/runtime.hpp>

#include <algorithm>
#include <map>

#include "commands.hpp"
#include "fail.hpp"
#include "placeholders.hpp"
#include "program_file.hpp"
#include "quantities.hpp"
#include "report.hpp"
#include "targets.hpp"
#include "terminal.hpp"

namespace dropjit::tools {
namespace {

/// A program loaded from a file. `ask` calls a function on it with row-major placeholder arguments.
class Subject {
 public:
  Subject(const Runtime& runtime, const ProgramChoice& choice)
      : path_(choice.path),
        program_(load_file(path_)),
        compiled_(runtime.jit(program_, {.name = choice.name})) {}

  template <class Question>
  auto ask(const Question& question) const {
    try {
      return question(compiled_, placeholders(program_.parameters()));
    } catch (const ValueError& error) {
      // For example, the program exceeds a limit of the planner. That is a fault of the file, so it
      // must not be reported as a bad argument.
      fail<Error>("{}: {}", file_name(path_), error.what());
    }
  }

 private:
  std::string path_;
  Program program_;
  Compiled compiled_;
};

struct BuiltKernel {
  std::string target;
  std::string number;  ///< Such as "1 of 2".
  KernelImage image;
  bool compiled = false;  ///< If not, it was in the cache already.
};

/// Builds a program, and notes which of its kernels had to be compiled.
class Builder {
 public:
  Builder(const ProgramChoice& choice, const CacheOptions& cache)
      : runtime_({.cache = cache}, [this] { take_count(); }), subject_(runtime_, choice) {}
  Builder(const Builder&) = delete;

  void build(const Target& target) {
    counts_.clear();
    std::vector<KernelImage> images =
        subject_.ask([&](const Compiled& compiled, Arguments arguments) {
          return compiled.build(arguments, target);
        });
    take_count();
    const std::string name = target_name(target);
    for (std::size_t index = 0; index < images.size(); ++index) {
      kernels_.push_back({.target = name,
                          .number = fmt::format("{} of {}", index + 1, images.size()),
                          .image = std::move(images[index]),
                          .compiled = counts_.at(index + 1) > counts_.at(index)});
    }
  }

  const std::vector<BuiltKernel>& kernels() const { return kernels_; }

 private:
  /// Records the number of compiles so far. The runtime calls this before each kernel. A disk error
  /// throws here: the runtime would carry on without the disk, but `build` exists to fill it.
  void take_count() {
    const Stats stats = runtime_.stats();
    if (stats.disk_errors > 0) fail<Error>("cannot fill the cache: {}", stats.last_disk_error);
    counts_.push_back(stats.compiles);
  }

  Runtime runtime_;
  Subject subject_;
  /// The number of compiles before each kernel, and after the last.
  std::vector<std::uint64_t> counts_;
  std::vector<BuiltKernel> kernels_;
};

bool holds(const CacheFile& file, const BuiltKernel& kernel) {
  if (file.kind() != CacheFile::Kind::entry) return false;
  try {
    const std::optional<EntryMetadata> metadata = file.metadata();
    if (!metadata || metadata->at("target") != kernel.target) return false;
    const std::optional<KernelImage> image = file.read();
    return image && image->source == kernel.image.source && image->binary == kernel.image.binary;
  } catch (const Error&) {
    return false;  // The kernel's own entry was just written or read, so this is another.
  }
}

/// Finds each kernel's cache entry. Throws if one was evicted, or if together they exceed the
/// cache's size limit.
std::vector<CacheFile> entries_of(const std::vector<BuiltKernel>& kernels,
                                  const CacheFolder& folder) {
  const auto refuse = [&] {
    fail<Error>("the kernels do not fit in {}, whose limit is {}: raise DROPJIT_CACHE_MAX_SIZE",
                folder.directory(), format_size(folder.max_size()));
  };
  const std::vector<CacheFile> files = folder.files();
  std::vector<CacheFile> found;
  std::map<std::string, std::uint64_t> sizes;
  for (const BuiltKernel& kernel : kernels) {
    // The build has just used these entries, so search from the most recently used.
    const auto entry = std::find_if(files.rbegin(), files.rend(),
                                    [&](const CacheFile& file) { return holds(file, kernel); });
    if (entry == files.rend()) refuse();
    found.push_back(*entry);
    sizes[entry->id()] = entry->size();
  }
  std::uint64_t size = 0;
  for (const auto& each : sizes) size += each.second;
  if (folder.max_size() != 0 && size > folder.max_size()) refuse();
  return found;
}

}  // namespace

Answer build(const ProgramChoice& choice, const std::vector<Target>& targets,
             const CacheOptions& cache, Format format) {
  for (const Target& target : targets) require_compiler(target);
  Builder builder(choice, cache);
  for (const Target& target : targets) builder.build(target);
  const std::vector<BuiltKernel>& kernels = builder.kernels();
  const CacheFolder folder(cache);
  const std::vector<CacheFile> files = entries_of(kernels, folder);

  Json list = Json::array();
  Table table("<<<<");
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    const auto& [target, number, image, compiled] = kernels[index];
    list.push_back({{"id", files[index].id()}, {"target", target}, {"compiled", compiled}});
    table.add({short_id(files[index]), target, "kernel " + number,
               compiled ? "compiled" : "already there"});
  }
  if (format == Format::json) {
    return {dump({{"program", choice.name}, {"directory", folder.directory()}, {"kernels", list}})};
  }
  const std::size_t compiled = std::ranges::count(kernels, true, &BuiltKernel::compiled);
  return {fmt::format("{}{} compiled and {} already there, in {}.\n", table.render(), compiled,
                      kernels.size() - compiled, escaped(folder.directory()))};
}

Answer explain(const ProgramChoice& choice, const Target& target, Format format) {
  const Subject subject(Runtime({.cache = {.disk = false}}), choice);
  const std::string plan = subject.ask([&](const Compiled& compiled, Arguments arguments) {
    return compiled.explain(arguments, {}, target);
  });
  if (format == Format::text) return {escaped_lines(plan)};
  const std::size_t kernels = subject.ask([&](const Compiled& compiled, Arguments arguments) {
    return compiled.source(arguments, target).size();
  });
  return {dump({{"program", choice.name},
                {"target", target_name(target)},
                {"kernel_count", kernels},
                {"plan", plan}})};
}

}  // namespace dropjit::tools
