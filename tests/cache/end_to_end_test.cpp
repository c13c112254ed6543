// The cache through the public API and the command, with real kernels.

#include <dropjit/dropjit.hpp>

#include <numeric>

#include "cache/program.hpp"
#include "support/heap.hpp"

namespace dropjit::test {
namespace {

Compiled jit_dropout(const Runtime& runtime) {
  return runtime.jit([](Value key, Value x) { return dropout(key, x, 0.5); },
                     {.name = "halve", .specialize = Specialize::always});
}

std::vector<float> run(const Compiled& function, int size) {
  std::vector<float> x(size);
  std::iota(x.begin(), x.end(), 1.0F);
  std::vector<float> y(size, -1);
  function.into({Tensor(y.data(), {size})}, key(7), Tensor(x.data(), {size}));
  return y;
}

/// A mask depends only on position, so one long run without the disk cache gives the expected
/// result for every size.
bool is_right(const std::vector<float>& y) {
  static const std::vector<float> expected =
      run(jit_dropout(Runtime({.cache = {.disk = false}})), 256);
  return std::equal(y.begin(), y.end(), expected.begin()) &&
         std::ranges::any_of(expected, [](float value) { return value > 0; });
}

/// Makes one call on a new runtime, as a new process would, and returns the runtime's stats.
Stats first_call(const CacheOptions& options, int size, LogSink log = {}) {
  const Runtime runtime({.cache = options, .log = std::move(log)});
  CHECK(is_right(run(jit_dropout(runtime), size)));
  return runtime.stats();
}

TEST_CASE("a real kernel is stored, found again, and rebuilt when damaged") {
  const Scratch scratch;
  CHECK(first_call(scratch.options(), 40).compiles == 1);
  const Stats again = first_call(scratch.options(), 40);
  CHECK(again.compiles == 0);
  CHECK(again.disk_hits == 1);

  const fs::path path = scratch.files().at(0);
  std::string bytes = read_file(path);
  bytes[bytes.size() - 1000] ^= 0x10;
  write_file(path, bytes);
  CHECK(run_program(scratch, {"cache", "verify"}).status == 1);
  CHECK(first_call(scratch.options(), 40).damaged_entries == 1);
  CHECK(run_program(scratch, {"cache", "verify"}).output == "1 sound, 0 damaged.\n");
}

TEST_CASE("a loaded kernel outlives its file") {
  const Scratch scratch;
  first_call(scratch.options(), 40);
  const Runtime runtime({.cache = scratch.options()});
  const Compiled function = jit_dropout(runtime);
  CHECK(is_right(run(function, 40)));
  fs::resize_file(scratch.files().at(0), 0);
  CHECK(run_program(scratch, {"cache", "clear"}).status == 0);
  CHECK(is_right(run(function, 40)));
  CHECK(runtime.stats().compiles == 0);
}

TEST_CASE("the log and the command tell what was compiled, and why") {
  const Scratch scratch;
  Log log;
  first_call(scratch.options(), 40);
  first_call(scratch.options(), 48, log.sink());
  REQUIRE(log.lines.size() == 1);
  CHECK_THAT(log.lines[0], ContainsSubstring("in shapes (key, [40] -> key, [48])"));

  const std::string id = log.lines[0].substr(std::string_view("compiled ").size(), 12);
  CHECK_THAT(run_program(scratch, {"cache", "list", "--shape", "48"}).output,
             ContainsSubstring(id + "  halve    key, [48]  float32"));
  const Tensor x = Tensor::empty(DType::float32, {48});
  const std::string source = jit_dropout(Runtime()).source({key(7), x}).at(0);
  const std::string shown = run_program(scratch, {"cache", "show", id, "--asm"}).output;
  CHECK_THAT(shown, ContainsSubstring(source));
  CHECK_THAT(shown.substr(shown.find(source) + source.size()),
             ContainsSubstring(":  ret") && !ContainsSubstring("(unknown)"));
}

TEST_CASE("processes that race on a cold folder all run the right kernel") {
  const Scratch scratch;
  REQUIRE(is_right({}));
  std::array<pid_t, 16> children{};
  for (pid_t& child : children) {
    child = start_child([&] {
      const Runtime runtime({.cache = scratch.options()});
      return is_right(run(jit_dropout(runtime), 40)) && runtime.stats().disk_errors == 0 &&
             runtime.stats().damaged_entries == 0;
    });
  }
  for (const pid_t child : children) CHECK(wait_for(child) == 0);
  CHECK(scratch.files("").size() == 1);
  CHECK(first_call(scratch.options(), 40).disk_hits == 1);
}

struct Footprint {
  std::size_t all_mappings = 0;
  // The count and size of the anonymous executable mappings, which hold the loaded kernels.
  std::size_t mappings = 0;
  std::size_t bytes = 0;
};

Footprint code_footprint() {
  Footprint footprint;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    ++footprint.all_mappings;
    if (line.find(" r-xp 00000000 00:00 0") == std::string::npos) continue;
    ++footprint.mappings;
    footprint.bytes +=
        std::stoull(line.substr(line.find('-') + 1), nullptr, 16) - std::stoull(line, nullptr, 16);
  }
  return footprint;
}

TEST_CASE("memory and mappings level off under ten times the cap in kernels") {
  constexpr int cap = 8;
  const Scratch scratch;
  REQUIRE(is_right({}));
  const Footprint empty = code_footprint();
  const Runtime runtime({.cache = {.directory = scratch.cache, .max_kernels = cap}});
  // A function keeps the plan of each shape, so each shape gets a function that is then dropped.
  const auto run_sizes = [&](int first, int last) {
    for (int size = first; size < last; ++size) REQUIRE(is_right(run(jit_dropout(runtime), size)));
  };
  run_sizes(100, 100 + 2 * cap);
  const Footprint full = code_footprint();
  REQUIRE(full.bytes > empty.bytes);

  run_sizes(100 + 2 * cap, 100 + 10 * cap);
  CHECK(runtime.stats().evictions == 9 * std::uint64_t{cap});
  CHECK(runtime.stats().loaded_kernels == cap);
  // Kernels differ a little in size. Without eviction there would be ten times as much.
  CHECK(code_footprint().bytes - empty.bytes <= 2 * (full.bytes - empty.bytes));
  CHECK(code_footprint().mappings <= empty.mappings + cap);

  // Evicted kernels come back from disk, hundreds of times over, and the heap does not grow.
  const std::size_t heap = ::test::heap_in_use();
  const Footprint churned = code_footprint();
  for (int round = 0; round < 10; ++round) run_sizes(100, 100 + 10 * cap);
  CHECK(runtime.stats().compiles == 10 * std::uint64_t{cap});
  CHECK(runtime.stats().disk_hits == 100 * std::uint64_t{cap});
  CHECK(code_footprint().mappings <= empty.mappings + cap);
  // Adjacent mappings merge and split, so the count moves a little. A leak would add hundreds.
  CHECK(code_footprint().all_mappings <= churned.all_mappings + 4 * std::size_t{cap});
  CHECK(::test::heap_in_use() < heap + 100'000);
}

TEST_CASE("info describes the machine and the cache, and makes no folder") {
  const Scratch scratch;
  const Variable threads("DROPJIT_NUM_THREADS", "3");
  const Outcome info = run_program(scratch, {"info"});
  CHECK(info.status == 0);
  CHECK(!fs::exists(scratch.cache));
  CHECK_THAT(info.output, ContainsSubstring("\nthreads      3\nNVRTC  "));
  CHECK_THAT(info.output, ContainsSubstring("\ncache        " + scratch.cache.string() + "\n"));

  // The target is the one that the library compiles for.
  Log log;
  first_call(scratch.options(), 40, log.sink());
  const std::size_t start = log.lines.at(0).find(" for ") + 5;
  const std::string target = log.lines[0].substr(start, log.lines[0].find(' ', start) - start);
  fs::permissions(scratch.cache, fs::perms::all);
  CHECK_THAT(run_program(scratch, {"info", "--json"}).output,
             ContainsSubstring("\"target\": \"" + target + "\"") &&
                 ContainsSubstring("\"problem\": \"other users can write"));
}

}  // namespace
}  // namespace dropjit::test
