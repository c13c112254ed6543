// What the cache reads: sizes, ages, the environment and the bytes of entries.

#include "cache/scratch.hpp"
#include "jit/cache/entry.hpp"
#include "jit/process/environment.hpp"
#include "quantities.hpp"

namespace dropjit::test {
namespace {

using namespace std::literals;

template <class T>
using Cases = std::initializer_list<std::pair<const char*, T>>;

TEST_CASE("sizes are read as people type them") {
  for (const auto& [typed, bytes] : Cases<std::uint64_t>{{"0", 0},
                                                         {"4096", 4096},
                                                         {"12 bytes", 12},
                                                         {"1e9", 1'000'000'000},
                                                         {"8k", 8192},
                                                         {"500M", 524'288'000},
                                                         {"500Mi", 524'288'000},
                                                         {"500 MB", 500'000'000},
                                                         {"1.5 GiB", 1'610'612'736},
                                                         {"2gb", 2'000'000'000},
                                                         {"1.1GB", 1'100'000'000},
                                                         {".5G", 536'870'912},
                                                         {"1T", 1'099'511'627'776},
                                                         {"2 Gigabytes", 2'000'000'000},
                                                         {" 1K\r\n", 1024},
                                                         {"\"1 K\"", 1024},
                                                         {"1\u00a0KiB", 1024},
                                                         {"1\tkB", 1000}}) {
    CAPTURE(typed);
    CHECK(parse_cache_size(typed) == bytes);
  }
  for (const std::string typed :
       {"", "G", "lots", "-1G", "1.2.3M", "1,500 MB", "1,5G", "1 000", "1.5", "5 G B", "1k ki",
        "nan", "inf", "0x10", "1e999", "9999P", "7d", "50%"}) {
    CHECK_THROWS_WITH(parse_cache_size(typed, "--max-size"),
                      ContainsSubstring("--max-size: ") && ContainsSubstring("'" + typed + "'"));
  }
}

TEST_CASE("every unit of size has its short and its long names") {
  std::uint64_t binary = 1;
  std::uint64_t decimal = 1;
  for (const auto& [binary_names, decimal_names] :
       Cases<const char*>{{"b byte bytes", "B"},
                          {"k ki kib kibibyte kibibytes", "kb kilobyte kilobytes"},
                          {"m mi mib mebibyte mebibytes", "mb megabyte megabytes"},
                          {"g gi gib gibibyte gibibytes", "gb gigabyte gigabytes"},
                          {"t ti tib tebibyte tebibytes", "tb terabyte terabytes"},
                          {"p pi pib pebibyte pebibytes", "pb petabyte petabytes"}}) {
    for (const auto& [names, bytes] : {std::pair(binary_names, binary), {decimal_names, decimal}}) {
      std::istringstream words(names);
      for (std::string name; words >> name;) {
        CAPTURE(name);
        CHECK(parse_cache_size("3 " + name) == 3 * bytes);
      }
    }
    binary *= 1024;
    decimal *= 1000;
  }
}

TEST_CASE("ages are read as people type them") {
  for (const auto& [typed, seconds] : Cases<double>{{"0", 0},
                                                    {"90s", 90},
                                                    {"30m", 1800},
                                                    {"30 min", 1800},
                                                    {"1.5h", 5400},
                                                    {"1h30m", 5400},
                                                    {"1 hour 30 minutes", 5400},
                                                    {"7d", 604'800},
                                                    {"7D", 604'800},
                                                    {"7 days ago", 604'800},
                                                    {"2 Weeks", 1'209'600},
                                                    {"1mo", 2'592'000},
                                                    {"1y", 31'536'000},
                                                    {" '1d' ", 86'400}}) {
    CAPTURE(typed);
    CHECK(tools::parse_age("age", typed).count() == seconds);
  }
  for (const std::string typed :
       {"", "7", "d", "-1d", "1h30", "3M", "1,5h", "5ms", "2024-01-31", "1G"}) {
    CHECK_THROWS_WITH(tools::parse_age("--older-than", typed),
                      ContainsSubstring("--older-than: ") && ContainsSubstring("'" + typed + "'"));
  }
}

TEST_CASE("sizes and durations are written in a unit that suits them") {
  CHECK(tools::format_size(1023) == "1023 B");
  CHECK(tools::format_size(1536) == "1.5 KiB");
  CHECK(tools::format_size(1'048'575) == "1.0 MiB");
  CHECK(tools::format_size(UINT64_MAX) == "16.0 EiB");
  CHECK(tools::format_duration(41ms) == "41 ms");
  CHECK(tools::format_duration(1500ms) == "1.5 s");
  CHECK(tools::format_duration(90min) == "90 min");
  CHECK(tools::format_duration(168h) == "7 d");
}

TEST_CASE("the folder is the option's, else the variable's, else XDG's, else in the home") {
  const auto directory = [](const CacheOptions& options = {}) {
    return jit::disk_settings(options).directory;
  };
  const Variable home("HOME", "/home/ada");
  const Variable empty("DROPJIT_CACHE_DIR", "");
  const Variable relative("XDG_CACHE_HOME", "relative");
  CHECK(directory() == "/home/ada/.cache/dropjit");
  const Variable base("XDG_CACHE_HOME", "/var/cache/");
  CHECK(directory() == "/var/cache/dropjit");
  const Variable chosen("DROPJIT_CACHE_DIR", "~/kernels");
  CHECK(directory() == "/home/ada/kernels");
  CHECK(directory({.directory = "here"}) == fs::current_path() / "here");
  CHECK_THROWS_AS(directory({.directory = ""}), ValueError);
}

TEST_CASE("the environment gives the limit, the threads and the log") {
  CHECK(jit::disk_settings({}).max_size == 1'073'741'824);
  CHECK(!jit::threads_from_environment());
  CHECK(!jit::log_from_environment());
  const Variable size("DROPJIT_CACHE_MAX_SIZE", "1.5 KiB");
  const Variable threads("DROPJIT_NUM_THREADS", " 12\r");
  CHECK(jit::disk_settings({}).max_size == 1536);
  CHECK(jit::disk_settings({.max_size = 7}).max_size == 7);
  CHECK(jit::threads_from_environment() == 12);
  for (const auto& [typed, on] :
       Cases<bool>{{"1", true}, {"TRUE", true}, {"0", false}, {"Off", false}}) {
    const Variable log("DROPJIT_LOG", typed);
    CHECK(static_cast<bool>(jit::log_from_environment()) == on);
  }
}

TEST_CASE("an unreadable variable is an error that names it and its value") {
  const auto read_all = [] {
    jit::disk_settings({});
    jit::threads_from_environment();
    jit::log_from_environment();
  };
  for (const auto& [name, value] : Cases<std::string>{{"DROPJIT_CACHE_MAX_SIZE", "lots"},
                                                      {"DROPJIT_CACHE_SHARED", "maybe"},
                                                      {"DROPJIT_LOG", "out.txt"},
                                                      {"DROPJIT_NUM_THREADS", "0"},
                                                      {"DROPJIT_NUM_THREADS", "-2"},
                                                      {"DROPJIT_NUM_THREADS", "2.5"},
                                                      {"DROPJIT_NUM_THREADS", "four"},
                                                      {"DROPJIT_NUM_THREADS", "99999999999"}}) {
    const Variable variable(name, value.c_str());
    CHECK_THROWS_AS(read_all(), ValueError);
    CHECK_THROWS_WITH(read_all(), ContainsSubstring(name) && ContainsSubstring("'" + value + "'"));
  }
}

std::string word(std::uint64_t value) {
  return {static_cast<char>(value), static_cast<char>(value >> 8), static_cast<char>(value >> 16),
          static_cast<char>(value >> 24)};
}

TEST_CASE("a header that lies or is oversized is refused from the header alone") {
  const auto header = [](std::uint64_t metadata, std::uint64_t source, std::uint64_t binary) {
    return "dropjit\0"s + word(1) + word(metadata) + word(source) + word(binary);
  };
  CHECK(jit::decode_header(header(1, 2, 3), 38).binary_size == 3);
  CHECK_THROWS_WITH(jit::decode_header(header(1, 2, 3), 37),
                    ContainsSubstring("promises 38 bytes"));
  // These sizes add up to the file's, but only in 32 bits.
  CHECK_THROWS_AS(jit::decode_header(header(8, 0xffffffff, 1), 40), DamagedEntry);
  CHECK_THROWS_WITH(jit::decode_header(header(0, 0, 1 << 30), 32 + (1 << 30)),
                    ContainsSubstring("larger than the format allows"));
  CHECK_THROWS_WITH(jit::decode_header(header(1 << 21, 0, 0), 32 + (1 << 21)),
                    ContainsSubstring("larger than the format allows"));
  CHECK_THROWS_AS(jit::decode_metadata(word(0xffffffff) + "name"), DamagedEntry);
}

TEST_CASE("metadata may gain and lack fields, but its numbers must be numbers") {
  const auto field = [](const std::string& name, const std::string& value) {
    return word(name.size()) + name + word(value.size()) + value;
  };
  const auto metadata = jit::decode_metadata(field("colour", "red") + field("program", "a\0b"s));
  CHECK(metadata.description.program == "a\0b"s);
  CHECK(metadata.toolchain.target.empty());
  CHECK_THROWS_AS(jit::decode_metadata(field("created", "12 o'clock")), DamagedEntry);
}

TEST_CASE("text that moves between the parts of a key changes the id") {
  CHECK(jit::entry_id("", {"ab", "c", "", ""}) != jit::entry_id("", {"a", "bc", "", ""}));
  CHECK(jit::entry_id("x", {"", "", "", ""}) != jit::entry_id("", {"", "", "", "x"}));
}

}  // namespace
}  // namespace dropjit::test
