// The public view of the disk cache and of the machine.

#include <dropjit/dropjit.hpp>

#include "cache/scratch.hpp"

namespace dropjit::test {
namespace {

using namespace std::literals;
using Names = std::vector<std::string>;

Names names_of(const std::vector<CacheFile>& files) {
  Names names(files.size());
  std::ranges::transform(files, names.begin(), &CacheFile::name);
  return names;
}

/// A cache that holds the sample entry of format 1, last used a day ago.
struct OneEntry : Scratch {
  OneEntry() {
    fs::create_directory(cache);
    fs::permissions(cache, fs::perms::owner_all);
    add(name, read_file(fs::path(DROPJIT_FIXTURES) / name), 24h);
  }

  std::string add(const std::string& file, std::string_view bytes, std::chrono::seconds age) const {
    write_file(cache / file, bytes);
    set_age(cache / file, age);
    return file;
  }

  const std::string id = "2b029ac62de090bb17bc13a70d9f5454";
  const std::string name = id + ".v1.dropjit";
  const CacheFolder folder{options()};
};

TEST_CASE("a cache folder has the settings of a runtime, and is not made by looking at it") {
  const Scratch scratch;
  const Variable directory("DROPJIT_CACHE_DIR", scratch.cache.c_str());
  const Variable size("DROPJIT_CACHE_MAX_SIZE", "2k");
  const CacheFolder folder;
  CHECK(folder.directory() == scratch.cache);
  CHECK(folder.max_size() == 2048);
  CHECK(!folder.shared());
  CHECK(folder.problem().empty());
  CHECK(folder.files().empty());
  CHECK(!fs::exists(scratch.cache));

  CHECK(CacheFolder({.max_size = 7}).max_size() == 7);
  CHECK(CacheFolder({.shared = true}).shared());
  CHECK_THROWS_AS(CacheFolder({.directory = ""}), ValueError);

  const Variable no_home("HOME", nullptr);
  const CacheFolder homeless({.directory = "~/kernels"});
  CHECK(homeless.directory().empty());
  CHECK_THAT(homeless.problem(), ContainsSubstring("there is no home folder"));
  CHECK_THROWS_WITH(homeless.files(), ContainsSubstring("there is no home folder"));
}

TEST_CASE("a cache file gives back what a runtime built") {
  const Scratch scratch;
  const std::vector<KernelImage> built = Runtime({.cache = scratch.options()})
                                             .jit([](Value x) { return x + x; }, {.name = "twice"})
                                             .build({Tensor::empty(DType::float32, {3, 5})});
  const std::vector<CacheFile> files = CacheFolder(scratch.options()).files();
  REQUIRE(files.size() == 1);
  CHECK(files[0].read().value().source == built.at(0).source);
  CHECK(files[0].read().value().binary == built.at(0).binary);

  const Machine machine;
  const EntryMetadata metadata = files[0].metadata().value();
  CHECK(metadata.at("program") == "twice");
  CHECK(metadata.at("shapes") == "[3, 5]");
  CHECK(metadata.at("target") == machine.cpu_target());
  CHECK(metadata.at("compiler") == machine.cpu_compiler());
  CHECK(metadata.at("features") == machine.cpu_triple() + " " + machine.cpu_features());
}

TEST_CASE("reading an entry does not count as a use, and needs no trust in the folder") {
  const OneEntry sample;
  fs::permissions(sample.cache, fs::perms::all);
  CHECK_THAT(sample.folder.problem(), ContainsSubstring("other users can write"));
  const CacheFile file = sample.folder.files().at(0);
  CHECK(file.kind() == CacheFile::Kind::entry);
  CHECK(file.id() == sample.id);
  CHECK(file.size() == sample.size());
  CHECK(std::chrono::abs(std::chrono::system_clock::now() - 24h - file.last_use()) < 10min);
  CHECK(file.metadata().value() == EntryMetadata{{"program", "scale"},
                                                 {"kernel", "1 of 1"},
                                                 {"shapes", "[1]"},
                                                 {"strides", "[1]"},
                                                 {"dtypes", "float32"},
                                                 {"batching", "none"},
                                                 {"target", "x86-64"},
                                                 {"features", "x86_64-unknown-linux-gnu +sse2"},
                                                 {"compiler", "LLVM 19.1.7"},
                                                 {"options", "-O2"},
                                                 {"release", "0.1.0"},
                                                 {"compile_microseconds", "41000"},
                                                 {"created", "1767225600"}});
  CHECK_THAT(file.read().value().source, ContainsSubstring("fmul float %value, 2.5"));
  CHECK(sample.folder.files().at(0).last_use() == file.last_use());
}

TEST_CASE("a cache file may be damaged or removed after it was listed") {
  const OneEntry sample;
  const CacheFile file = sample.folder.files().at(0);
  std::string bytes = read_file(sample.cache / sample.name);
  bytes.back() ^= 1;
  sample.add(sample.name, bytes, 1h);
  CHECK(file.metadata().has_value());
  CHECK_THROWS_AS(file.read(), DamagedEntry);
  sample.add(sample.name, "short", 1h);
  CHECK_THROWS_AS(file.metadata(), DamagedEntry);

  CHECK(file.remove());
  CHECK(!file.remove());
  CHECK(!file.metadata());
  CHECK(!file.read());
}

TEST_CASE("only entries are read, and a newer one is not removed") {
  const OneEntry sample;
  const std::string newer = sample.add(sample.id + ".v2.dropjit", "future", 3h);
  const std::string part = sample.add(sample.id + ".0123456789abcdef.dropjit-part", "half", 2h);
  sample.add("notes.txt", "mine", 1h);
  const std::vector<CacheFile> files = sample.folder.files();
  REQUIRE(names_of(files) == Names{sample.name, newer, part});
  CHECK(files[1].kind() == CacheFile::Kind::newer_entry);
  CHECK(files[2].kind() == CacheFile::Kind::unfinished);
  for (const CacheFile& file : {files[1], files[2]}) {
    CHECK_THROWS_AS(file.metadata(), ValueError);
    CHECK_THROWS_AS(file.read(), ValueError);
  }
  CHECK_THROWS_AS(files[1].remove(), ValueError);
  CHECK(files[2].remove());
  CHECK(names_of(sample.folder.files()) == Names{sample.name, newer});
}

TEST_CASE("pruning chooses the least recently used, in whatever order the files are given") {
  const OneEntry sample;
  const std::string middle = sample.add(std::string(32, 'b') + ".v1.dropjit", "12345", 10h);
  const std::string recent = sample.add(std::string(32, 'a') + ".v1.dropjit", "12345", 5h);
  const std::string stale = sample.add(sample.id + ".0000000000000000.dropjit-part", "half", 2h);
  sample.add(sample.id + ".1111111111111111.dropjit-part", "half", 1min);
  sample.add(sample.id + ".v2.dropjit", "future", 1000h);
  std::vector<CacheFile> files = sample.folder.files();
  std::ranges::reverse(files);
  CHECK(names_of(files_to_prune(files, {})) == Names{stale});
  CHECK(names_of(files_to_prune(files, {.size = 10})) == Names{sample.name, stale});
  CHECK(names_of(files_to_prune(files, {.size = 9})) == Names{sample.name, middle, stale});
  CHECK(names_of(files_to_prune(files, {.age = 7h})) == Names{sample.name, middle, stale});
  CHECK(names_of(files_to_prune(files, {.size = 0, .age = 12h})) ==
        Names{sample.name, middle, recent, stale});
  CHECK(sample.folder.files().size() == files.size());
}

TEST_CASE("a machine has a runtime's threads, and a version or a problem for each CUDA library") {
  const Variable threads("DROPJIT_NUM_THREADS", "3");
  const Machine machine;
  CHECK(machine.threads() == 3);
  CHECK(machine.nvrtc_version().empty() != machine.nvrtc_problem().empty());
  CHECK(machine.cuda_driver_version().empty() != machine.cuda_driver_problem().empty());
  CHECK_THROWS_AS(machine.gpu_name(-1), ValueError);
  CHECK_THROWS_AS(machine.gpu_target(machine.gpu_count()), ValueError);

  const Variable none("DROPJIT_NUM_THREADS", "0");
  CHECK_THROWS_AS(Machine(), ValueError);
}

}  // namespace
}  // namespace dropjit::test
