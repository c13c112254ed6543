// The disk cache with damaged files, concurrent processes and failing file systems.

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "cache/fakes.hpp"
#include "cache/scratch.hpp"
#include "jit/cache/disk_cache.hpp"

namespace {

/// How many more bytes may be written, and what happens after that.
struct WriteFault {
  std::size_t bytes_left = 0;
  bool kills = false;
};
std::optional<WriteFault> write_fault;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are the linker's.
extern "C" ssize_t __real_write(int file, const void* bytes, std::size_t count);

extern "C" ssize_t __wrap_write(int file, const void* bytes, std::size_t count) {
  if (!write_fault) return __real_write(file, bytes, count);
  if (write_fault->bytes_left == 0) {
    if (write_fault->kills) raise(SIGKILL);
    errno = ENOSPC;
    return -1;
  }
  count = std::min(count, write_fault->bytes_left);
  write_fault->bytes_left -= count;
  return __real_write(file, bytes, count);
}
// NOLINTEND(readability-identifier-naming)

namespace dropjit::test {
namespace {

using namespace std::chrono_literals;
using jit::KernelCache;

/// Loads kernels `first` to `last` through a new cache, as a new process would. Throws if one has
/// the wrong code.
Stats visit(const CacheOptions& options, int first, int last, std::size_t padding = 0) {
  FakeBackend backend;
  KernelCache cache(options, {});
  for (int i = first; i <= last; ++i) {
    if (!serves(cache, backend, numbered_step(i, padding))) throw Error("wrong code");
  }
  return cache.stats();
}

fs::path path_of(const Scratch& scratch, const jit::KernelText& step) {
  return scratch.cache / jit::entry_name(jit::entry_id(step.source, FakeCompiler().tools));
}

/// Checks that calls succeed with the memory cache alone, and that the stats and the log give
/// `reason` for not using the disk.
void check_works_from_memory(const CacheOptions& options, const std::string& reason) {
  FakeBackend backend;
  Log log;
  KernelCache cache(options, log.sink());
  for (int i = 0; i < 2; ++i) CHECK(serves(cache, backend, numbered_step(99)));
  const Stats stats = cache.stats();
  CHECK(stats.compiles == 1);
  CHECK(stats.memory_hits == 1);
  CHECK(stats.disk_writes == 0);
  CHECK(stats.disk_errors == 1);
  CHECK_THAT(stats.last_disk_error, ContainsSubstring(reason));
  REQUIRE(log.lines.size() == 1);
  CHECK_THAT(log.lines[0], ContainsSubstring(reason));
}

TEST_CASE("an entry for another toolchain is never run") {
  using jit::Toolchain;
  const auto part =
      GENERATE(&Toolchain::compiler, &Toolchain::options, &Toolchain::target, &Toolchain::features);
  const Scratch scratch;
  visit(scratch.options(), 1, 1);
  FakeBackend other;
  other.fake.tools.*part += "x";
  const jit::KernelText step = numbered_step(1);
  // Another toolchain's entry is not used even if it is copied to the right file name.
  const bool misnamed = GENERATE(false, true);
  if (misnamed) {
    fs::copy(path_of(scratch, step),
             scratch.cache / jit::entry_name(jit::entry_id(step.source, other.fake.tools)));
  }
  KernelCache cache(scratch.options(), {});
  CHECK(serves(cache, other, step));
  CHECK(cache.stats().compiles == 1);
  CHECK(cache.stats().damaged_entries == (misnamed ? 1 : 0));
  CHECK(visit(scratch.options(), 1, 1).disk_hits == 1);
}

TEST_CASE("an entry that is cut short, flipped or extended anywhere is rebuilt") {
  const Scratch scratch;
  visit(scratch.options(), 1, 1);
  const fs::path path = scratch.files().at(0);
  const std::string sound = read_file(path);
  std::vector<std::string> variants{sound + '\0', std::string(sound.size(), '\0')};
  for (std::size_t i = 0; i < sound.size(); ++i) {
    variants.push_back(sound.substr(0, i));
    variants.push_back(sound);
    variants.back()[i] = static_cast<char>(sound[i] ^ (1 << (i % 8)));
  }
  for (const std::string& bytes : variants) {
    write_file(path, bytes);
    const Stats stats = visit(scratch.options(), 1, 1);
    REQUIRE(stats.damaged_entries == 1);
    REQUIRE(stats.disk_errors == 0);
    REQUIRE(visit(scratch.options(), 1, 1).disk_hits == 1);
  }
}

TEST_CASE("a link, a pipe or a huge file in an entry's place is replaced") {
  const Scratch scratch;
  visit(scratch.options(), 1, 1);
  const fs::path path = scratch.files().at(0);
  const fs::path outside = scratch.root / "outside";
  fs::rename(path, outside);
  const std::string bytes = read_file(outside);
  SECTION("link") { fs::create_symlink(outside, path); }
  SECTION("pipe") { REQUIRE(mkfifo(path.c_str(), 0600) == 0); }
  SECTION("huge file") {
    fs::copy(outside, path);
    fs::resize_file(path, std::uint64_t{1} << 40);
  }
  CHECK(visit(scratch.options(), 1, 1).damaged_entries == 1);
  CHECK(visit(scratch.options(), 1, 1).disk_hits == 1);
  CHECK(read_file(outside) == bytes);
}

TEST_CASE("an entry that does not load is rebuilt, unless the loader is at fault") {
  const Scratch scratch;
  visit(scratch.options(), 1, 1);
  FakeBackend backend;
  Log log;
  KernelCache cache(scratch.options(), log.sink());
  int failures = GENERATE(1, 2);
  const bool recovers = failures == 1;
  backend.on_load = [&](std::string_view) {
    if (failures-- > 0) throw Error("bad relocation");
  };
  if (recovers) {
    CHECK(serves(cache, backend, numbered_step(1)));
    CHECK_THAT(log.lines.at(0), ContainsSubstring("it does not load: bad relocation"));
  } else {
    CHECK_THROWS_WITH(cache.load(numbered_step(1), backend), "bad relocation");
  }
  CHECK(cache.stats().compiles == 1);
  CHECK(cache.stats().damaged_entries == (recovers ? 1 : 0));
  CHECK(cache.stats().disk_hits == 0);
}

TEST_CASE("sixteen processes race on a cold folder, and some are killed as they write") {
  const Scratch scratch;
  const CacheOptions options{.directory = scratch.cache};
  constexpr int kernels = 30;
  constexpr std::size_t padding = 10'000;
  std::array<int, 2> gate{};
  REQUIRE(pipe(gate.data()) == 0);
  std::vector<pid_t> children;
  children.reserve(16);
  for (int i = 0; i < 16; ++i) {
    children.push_back(start_child([&] {
      close(gate[1]);
      char nothing = 0;
      if (read(gate[0], &nothing, 1) != 0) return false;
      if (i % 4 == 0) write_fault = {.bytes_left = std::size_t{1500} * i, .kills = true};
      const Stats stats = visit(options, 1, kernels, padding);
      // A child that should die may have found every entry on disk, and so written nothing. Make it
      // store a kernel that no other process stores.
      if (write_fault) visit(options, -1, -1, padding);
      return stats.damaged_entries == 0 && stats.disk_errors == 0;
    }));
  }
  for (const int end : gate) close(end);
  for (int i = 0; i < 16; ++i) CHECK(wait_for(children[i]) == (i % 4 == 0 ? -SIGKILL : 0));

  CHECK(scratch.files().size() == kernels);
  CHECK(visit(options, 1, kernels, padding).disk_hits == kernels);

  // A later trim removes the killed processes' partial files, once they are too old to belong to a
  // live writer.
  const auto left = scratch.files(".dropjit-part");
  REQUIRE(left.size() == 4);
  for (int i = 1; i < 4; ++i) set_age(left[i], 2h);
  visit(scratch.options(1'000'000), 0, 0, 40'000);
  CHECK(scratch.files(".dropjit-part") == std::vector{left[0]});
}

TEST_CASE("with a full disk, calls succeed and nothing is left half written") {
  const Scratch scratch;
  visit(scratch.options(), 1, 1);
  write_fault = {.bytes_left = GENERATE(0U, 100U)};
  check_works_from_memory(scratch.options(), "No space left on device");
  const Stats while_full = visit(scratch.options(), 1, 1);
  write_fault.reset();
  CHECK(while_full.disk_hits == 1);
  CHECK(scratch.files("").size() == 1);
  CHECK(visit(scratch.options(), 99, 99).disk_writes == 1);
}

TEST_CASE("a limit on the size of files does not end the process") {
  const Scratch scratch;
  const auto limited = [&] {
    const rlimit limit{100, 100};
    return setrlimit(RLIMIT_FSIZE, &limit) == 0 && visit(scratch.options(), 1, 1).disk_errors == 1;
  };
  CHECK(wait_for(start_child(limited)) == 0);
}

TEST_CASE("a read-only cache serves what it has, and works from memory otherwise") {
  const Unprivileged user;
  const Scratch scratch;
  visit(scratch.options(), 1, 3);
  for (const fs::path& path : scratch.files()) chmod(path.c_str(), 0400);
  chmod(scratch.cache.c_str(), 0500);
  const Stats stats = visit(scratch.options(), 1, 3);
  CHECK(stats.disk_hits == 3);
  CHECK(stats.disk_errors == 0);
  check_works_from_memory(scratch.options(), "Permission denied");
  check_works_from_memory({.directory = scratch.cache / "missing"}, "Permission denied");

  // An entry that cannot be read is a miss, and is not counted as damaged.
  chmod(path_of(scratch, numbered_step(1)).c_str(), 0);
  const Stats unreadable = visit(scratch.options(), 1, 1);
  CHECK(unreadable.disk_errors == 1);
  CHECK(unreadable.damaged_entries == 0);
  CHECK(scratch.files("").size() == 3);
}

TEST_CASE("with no home, or a file where the folder should be, calls succeed") {
  const Scratch scratch;
  write_file(scratch.cache, "not a folder");
  check_works_from_memory(scratch.options(), "Not a directory");
  const Variable directory("DROPJIT_CACHE_DIR", nullptr);
  const Variable base("XDG_CACHE_HOME", nullptr);
  const Variable home("HOME", nullptr);
  check_works_from_memory({}, "set HOME or DROPJIT_CACHE_DIR");
}

TEST_CASE("the folder is private, is made only to store, and may be deleted during use") {
  const Scratch scratch;
  const fs::path folder = scratch.cache / "a" / "b";
  visit({.disk = false, .directory = folder}, 1, 1);
  CHECK(visit({.directory = folder, .max_size = 0}, 1, 1).disk_errors == 0);
  FakeBackend backend;
  KernelCache cache({.directory = folder}, {});
  CHECK(!fs::exists(scratch.cache));
  for (int i = 0; i < 2; ++i) {
    CHECK(serves(cache, backend, numbered_step(i)));
    CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
    fs::remove_all(scratch.cache);
  }
  CHECK(cache.stats().disk_writes == 2);
}

TEST_CASE("what other users can write is run only if sharing is asked for") {
  const Scratch scratch;
  visit(scratch.options(), 99, 99);
  const CacheOptions shared{.directory = scratch.cache, .shared = true};
  SECTION("the folder") {
    chmod(scratch.cache.c_str(), GENERATE(0770, 0707, 01777));
    check_works_from_memory(scratch.options(), "other users can write");
    CHECK(visit(shared, 99, 99).disk_hits == 1);
    const Variable variable("DROPJIT_CACHE_SHARED", "1");
    CHECK(visit(scratch.options(), 99, 99).disk_hits == 1);
    CHECK(visit({.directory = scratch.cache, .shared = false}, 99, 99).disk_hits == 0);
  }
  SECTION("one entry, which is then replaced") {
    chmod(scratch.files().at(0).c_str(), 0666);
    CHECK(visit(shared, 99, 99).disk_hits == 1);
    CHECK(visit(scratch.options(), 99, 99).compiles == 1);
    CHECK(visit(scratch.options(), 99, 99).disk_hits == 1);
  }
}

// CTest runs this test separately, so that it can be shown as skipped without root.
TEST_CASE("root's cache is trusted, and another user's is not", "[.][root]") {
  if (geteuid() != 0) FAIL("only root can make files that belong to another user");
  const Scratch scratch;
  visit(scratch.options(), 99, 99);
  for (const auto& path : {scratch.root, scratch.cache, scratch.files().at(0)}) {
    chmod(path.c_str(), 0755);
  }
  {
    const Unprivileged user;
    CHECK(visit(scratch.options(), 99, 99).disk_hits == 1);
  }
  REQUIRE(chown(scratch.cache.c_str(), Unprivileged::nobody, 0) == 0);
  check_works_from_memory(scratch.options(), "belongs to user 65534");
}

TEST_CASE("the disk cache stays within its limit, and keeps what is in use") {
  const Scratch scratch;
  constexpr std::uint64_t limit = 100'000;
  FakeBackend backend;
  KernelCache cache(scratch.options(limit), {});
  visit(scratch.options(limit), 0, 0);
  for (int i = 1; i <= 300; ++i) {
    cache.load(numbered_step(i, 300), backend);
    // File times are coarse, so these are set well apart.
    set_age(path_of(scratch, numbered_step(i, 300)), std::chrono::seconds(1000 - i));
    REQUIRE(scratch.size() <= limit);
  }
  CHECK(scratch.size() > limit * 7 / 8);
  CHECK(cache.stats().disk_evictions == 301 - scratch.files().size());
  CHECK(visit(scratch.options(limit), 250, 300, 300).disk_hits == 51);

  // A hit makes the oldest entry the newest.
  const fs::path first = path_of(scratch, numbered_step(0));
  set_age(first, 24h);
  CHECK(visit(scratch.options(limit), 0, 0).disk_hits == 1);
  CHECK(visit(scratch.options(limit), 301, 320, 300).disk_evictions > 0);
  CHECK(fs::exists(first));
}

TEST_CASE("processes that each store one entry also keep the folder near its limit") {
  const Scratch scratch;
  constexpr std::uint64_t limit = 40'000;
  for (int i = 0; i < 400; ++i) visit(scratch.options(limit), i, i, 300);
  // Each process measures the folder with a probability above a third, so this check fails at most
  // once in 10^9 runs.
  CHECK(scratch.size() < limit * 9 / 4);
}

TEST_CASE("an entry larger than the limit is not stored") {
  const Scratch scratch;
  check_works_from_memory(scratch.options(100), "does not fit the cache's limit of 100 B");
}

TEST_CASE("trimming leaves newer formats and other people's files alone") {
  const Scratch scratch;
  fs::create_directory(scratch.cache);
  chmod(scratch.cache.c_str(), 0700);
  const std::string id = jit::entry_id(numbered_step(1).source, FakeCompiler().tools);
  const std::array names{id + ".v2.dropjit", id + ".v1.dropjit.bak",
                         std::string("notes.v1.dropjit")};
  const std::string bytes(5000, 'x');
  for (const std::string& name : names) {
    write_file(scratch.cache / name, bytes);
    set_age(scratch.cache / name, 1000h);
  }
  const Stats stats = visit(scratch.options(2000), 1, 20);
  CHECK(stats.compiles == 20);
  CHECK(stats.damaged_entries == 0);
  CHECK(stats.disk_evictions > 10);
  for (const std::string& name : names) CHECK(read_file(scratch.cache / name) == bytes);
}

}  // namespace
}  // namespace dropjit::test
