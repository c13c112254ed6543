// The dropjit command, run as a user runs it.

#include "cache/program.hpp"

#include <dropjit/error.hpp>
#include <nlohmann/json.hpp>

#include "cache/fakes.hpp"
#include "jit/cache/folder.hpp"

namespace dropjit::test {
namespace {

using namespace std::literals;
using Json = nlohmann::json;
using Words = std::vector<std::string>;

/// A cache of three entries, whose names are in alphabetical order from the most recently used.
struct Sample : Scratch {
  Sample() {
    add("attention", "key, [32, 512]", "uint64, bfloat16", "sm_90", 3000, 80ms, 1h);
    add("block", "key, [8, 12], [12]", "uint64, float32, float32", "znver3", 1000, 40ms, 72h);
    add("cast", "[32], [512]", "float16, float16", "znver3", 5000, 60ms, 720h);
  }

  void add(const std::string& program, const std::string& shapes, const std::string& dtypes,
           const std::string& target, std::size_t size, std::chrono::milliseconds compile_time,
           std::chrono::seconds age) {
    store({.metadata = {.description = {program, "1 of 1", shapes, "", dtypes, "none"},
                        .toolchain = {"Fake 1.0", "", target, ""},
                        .release = "0.1.0",
                        .compile_time = compile_time},
           .source = "; kernel\n; " + program + "\n",
           .binary = std::string(size, 'b')});
    set_age(path(ids.size() - 1), age);
  }

  void store(const jit::Entry& entry) {
    ids.push_back(jit::entry_id(entry.source, entry.metadata.toolchain));
    jit::Folder::create(cache, jit::Trust::own).publish(ids.back(), jit::encode_entry(entry));
  }

  fs::path path(std::size_t index) const { return cache / jit::entry_name(ids.at(index)); }

  Outcome run(Words arguments) const {
    arguments.insert(arguments.begin(), "cache");
    return run_program(*this, arguments);
  }

  Json json(Words arguments, int status = 0) const {
    arguments.emplace_back("--json");
    const Outcome outcome = run(arguments);
    CAPTURE(arguments, outcome.errors);
    REQUIRE(outcome.status == status);
    return Json::parse(outcome.output);
  }

  /// The initials of the programs that `list` gives, in its order.
  std::string listed(Words arguments = {}) const {
    arguments.insert(arguments.begin(), "list");
    std::string initials;
    for (const Json& entry : json(arguments)) initials += entry.value("program", "?").front();
    return initials;
  }

  void check_fails(const Words& arguments, int status, const std::string& message) const {
    const Outcome outcome = run(arguments);
    CAPTURE(arguments);
    CHECK(outcome.status == status);
    CHECK(outcome.output.empty());
    CHECK_THAT(outcome.errors, ContainsSubstring(message));
  }

  Words ids;
};

// The fixture was written from the specification, not by this library. It must never be changed.
TEST_CASE("an entry of format 1 is listed, shown and verified") {
  const Sample sample;
  const std::string id = "2b029ac62de090bb17bc13a70d9f5454";
  const Json listed = sample.json({"list", "--dir", DROPJIT_FIXTURES});
  REQUIRE(listed.size() == 1);
  CHECK(listed[0]["id"] == id);
  const Json shown = sample.json({"show", id.substr(0, 4), "--dir", DROPJIT_FIXTURES});
  const Json expected = Json::parse(R"({
    "program": "scale", "kernel": "1 of 1", "shapes": "[1]", "strides": "[1]", "dtypes": "float32",
    "batching": "none", "target": "x86-64", "features": "x86_64-unknown-linux-gnu +sse2",
    "compiler": "LLVM 19.1.7", "options": "-O2", "release": "0.1.0", "compile_seconds": 0.041,
    "created": "2026-01-01T00:00:00Z"})");
  for (const auto& field : expected.items()) {
    CHECK(listed[0].at(field.key()) == field.value());
    CHECK(shown.at(field.key()) == field.value());
  }
  CHECK_THAT(shown["source"], ContainsSubstring("%scaled = fmul float %value, 2.5"));
  CHECK(sample.json({"verify", "--dir", DROPJIT_FIXTURES})["sound"] == 1);

  const std::string bytes = read_file(fs::path(DROPJIT_FIXTURES) / (id + ".v1.dropjit"));
  CHECK(jit::encode_entry(jit::decode_entry(bytes)) == bytes);
}

// The fixture is for x86-64, so this needs that disassembler.
#if defined(__x86_64__) || defined(DROPJIT_CROSS_TARGETS)
TEST_CASE("show disassembles an object file, and survives any other binary") {
  Sample sample;
  const fs::path fixture = fs::directory_iterator(DROPJIT_FIXTURES)->path();
  const Outcome outcome = sample.run({"show", fixture, "--asm", "--dir", DROPJIT_FIXTURES});
  CHECK_THAT(outcome.output, ContainsSubstring("kernel:\n     0:  movss (%rdi), %xmm0\n"));
  CHECK_THAT(outcome.output, ContainsSubstring("mulss (%rip), %xmm0  <.LCPI0_0>\n"));

  sample.check_fails({"show", sample.ids[0], "--asm"}, 1, "not a 64-bit little-endian ELF file");
  jit::Entry entry = jit::decode_entry(read_file(fixture));
  entry.binary.resize(200);
  sample.store(entry);
  sample.check_fails({"show", sample.ids.back(), "--asm"}, 1, "cannot disassemble");
  entry.binary[18] = static_cast<char>(190);  // Set the ELF header's machine field to CUDA.
  sample.store(entry);
  sample.check_fails({"show", sample.ids.back(), "--asm"}, 1, "this is a CUBIN");
}
#endif

TEST_CASE("list prints an aligned table") {
  Sample sample;
  sample.add("注意", "[1]", "bool", "znver3", 0, 2s, 2400h);
  const auto id = [&](int i) { return sample.ids[i].substr(0, 12); };
  // clang-format off
  CHECK(sample.run({"list"}).output ==
        "ID            PROGRAM    SHAPES              DTYPE     TARGET     SIZE  COMPILE    LAST USE\n" +
        id(0) +     "  attention  key, [32, 512]      bfloat16  sm_90   3.3 KiB    80 ms  60 min ago\n" +
        id(1) +     "  block      key, [8, 12], [12]  float32   znver3  1.3 KiB    40 ms     3 d ago\n" +
        id(2) +     "  cast       [32], [512]         float16   znver3  5.2 KiB    60 ms    30 d ago\n" +
        id(3) +     "  注意       [1]                 bool      znver3    307 B    2.0 s   100 d ago\n");
  // clang-format on
}

TEST_CASE("list filters and sorts") {
  const Sample sample;
  CHECK(sample.listed() == "abc");
  CHECK(sample.listed({"--sort", "size"}) == "cab");
  CHECK(sample.listed({"--sort", "Compile-Time", "--reverse"}) == "bca");
  CHECK(sample.listed({"--sort", "program", "-r", "--limit", "2"}) == "cb");
  CHECK(sample.listed({"--program", "LOCK"}) == "b");
  CHECK(sample.listed({"--target", "znver"}) == "bc");
  CHECK(sample.listed({"--dtype", "float16"}) == "c");
  CHECK(sample.listed({"--shape", "12"}) == "b");
  CHECK(sample.listed({"--shape", "32x512"}) == "a");
  CHECK(sample.listed({"--shape", "[32, 512]"}) == "a");
  CHECK(sample.listed({"--older-than", "2d", "--newer-than", "1", "week"}) == "b");
  CHECK(sample.listed({"--larger-than", "2 KiB", "--target", "sm"}) == "a");
  CHECK_THAT(sample.run({"list", "--program", "z"}).output,
             ContainsSubstring("No matching entries"));
}

TEST_CASE("list takes a dtype as people spell it") {
  const Sample sample;
  for (const char* name : {"float32", "fp32", "F32", "float", "torch.float32", "torch.float",
                           "np.float32", "jnp.float32", "dj::DType::float32", " 'FP32' "}) {
    CAPTURE(name);
    CHECK(sample.listed({"--dtype", name}) == "b");
  }
  CHECK(sample.listed({"--dtype", "bf16"}) == "a");
  CHECK(sample.listed({"--dtype", "half"}) == "c");
  CHECK(sample.listed({"--dtype", ""}) == "abc");
  CHECK(sample.listed({"--dtype", "uint64, float32"}) == "b");
  CHECK(sample.listed({"--dtype", "[bf16,key]"}) == "a");
  CHECK(sample.listed({"--dtype", "fp16 fp16"}) == "c");
  CHECK(sample.listed({"--dtype", "bf16,bf16"}).empty());
  CHECK(sample.listed({"--dtype", "fp32,bf16"}).empty());
}

TEST_CASE("list knows every dtype of the library, and tells them apart") {
  Sample sample;
  fs::remove_all(sample.cache);
  const auto program_of = [](DType dtype) {
    return std::string(1, static_cast<char>('a' + static_cast<int>(dtype)));
  };
  const std::vector<std::pair<DType, std::string>> spellings{
      {DType::boolean, "np.bool_"}, {DType::uint8, "byte"},    {DType::int8, "i8"},
      {DType::int16, "short"},      {DType::int32, "int"},     {DType::int64, "torch.long"},
      {DType::float16, "fp16"},     {DType::bfloat16, "BF16"}, {DType::float32, "single"},
      {DType::float64, "double"},   {DType::uint64, "key"},    {DType::saved_key, "Saved_Key"}};
  CHECK_THROWS_AS(to_string(static_cast<DType>(spellings.size())), TypeError);
  for (const auto& [dtype, spelling] : spellings) {
    sample.add(program_of(dtype), "[2]", to_string(dtype), "znver3", 0, 1ms, 1h);
  }
  for (const auto& [dtype, spelling] : spellings) {
    CHECK(sample.listed({"--dtype", to_string(dtype)}) == program_of(dtype));
    CHECK(sample.listed({"--dtype", spelling}) == program_of(dtype));
  }
}

TEST_CASE("list takes a shape and a target as people spell them") {
  Sample sample;
  sample.add("dynamic", "[?, ?], scalar", "float32, float64", "x86-64-v3", 0, 1ms, 1000h);
  for (const char* shape : {"32X512", "32 x 512", "32*512", "32×512", "(32, 512)", "032,512",
                            "torch.Size([32, 512])", "key, [32, 512]"}) {
    CAPTURE(shape);
    CHECK(sample.listed({"--shape", shape}) == "a");
  }
  CHECK(sample.listed({"--shape", "key, [8, 12], [12]"}) == "b");
  CHECK(sample.listed({"--shape", "(512,)"}) == "ac");
  CHECK(sample.listed({"--shape", "key"}) == "ab");
  CHECK(sample.listed({"--shape", "?x?"}) == "d");
  CHECK(sample.listed({"--shape", "512x32"}).empty());
  CHECK(sample.listed({"--target", "SM90"}) == "a");
  CHECK(sample.listed({"--target", "x86_64"}) == "d");
  CHECK(sample.listed({"--target", "cuda"}) == "a");
  CHECK(sample.listed({"--target", "CPU"}) == "bcd");
}

TEST_CASE("a filter that nothing could match is named") {
  const Sample sample;
  for (const std::string dtype : {"fp8", "float33", "torch.", "np.float", "troch.float32"}) {
    sample.check_fails({"list", "--dtype", dtype}, 2, "--dtype: unknown dtype '" + dtype + "'");
  }
  sample.check_fails({"list", "--dtype", "fp32,complex64"}, 2, "'complex64': use one of float64");
  for (const std::string shape : {"big", "32by512", "32;512", "32x-1", "1.5", "32xN"}) {
    sample.check_fails({"list", "--shape", shape}, 2, "--shape: cannot read '" + shape + "'");
  }
  sample.check_fails({"list", "--older-than", "7d", "--newer-than", "1d"}, 2, "--older-than must");
}

TEST_CASE("info refuses each setting that the library refuses, in the same words") {
  const auto [name, good, bad] = GENERATE(table<const char*, const char*, const char*>({
      {"DROPJIT_LOG", "on", "debug"},
      {"DROPJIT_LOG", "0", "2"},
      {"DROPJIT_NUM_THREADS", "1", "0"},
      {"DROPJIT_NUM_THREADS", "2", "auto"},
      {"DROPJIT_CACHE_MAX_SIZE", "1G", "1,5G"},
      {"DROPJIT_CACHE_SHARED", "yes", "group"},
  }));
  CAPTURE(name, good, bad);
  const Scratch scratch;
  const Variable accepted(name, good);
  CHECK_NOTHROW(Runtime());
  CHECK(run_program(scratch, {"info"}).status == 0);

  const Variable refused(name, bad);
  std::string message;
  try {
    const Runtime runtime;
  } catch (const ValueError& error) {
    message = error.what();
  }
  REQUIRE_THAT(message, ContainsSubstring(name));
  for (const Words& command : {Words{"info"}, Words{"info", "--json"}}) {
    const Outcome outcome = run_program(scratch, command);
    CHECK(outcome.status == 2);
    CHECK(outcome.output.empty());
    CHECK(outcome.errors == "dropjit: " + message + "\n");
  }
}

TEST_CASE("show takes a unique prefix") {
  const Sample sample;
  const std::string& id = sample.ids[1];
  const std::string output = sample.run({"show", id.substr(0, 6)}).output;
  CHECK_THAT(output, ContainsSubstring("\nshapes    key, [8, 12], [12]\n"));
  CHECK(output.ends_with("\n\n; kernel\n; block\n"));

  fs::copy(sample.path(1), sample.cache / jit::entry_name(id.substr(0, 8) + std::string(24, '0')));
  sample.check_fails({"show", id.substr(0, 6)}, 1, "is the start of 2 ids");
  sample.check_fails({"show", id.substr(0, 8) + "0000"}, 1, "is damaged");
  sample.check_fails({"show", "xyz"}, 1, "no entry");
  sample.check_fails({"show", ""}, 2, "expected the start of an entry's id");
  write_file(sample.cache / (std::string(32, 'f') + ".v2.dropjit"), "from the future");
  sample.check_fails({"show", "ffffffff"}, 1, "needs a newer dropjit");
}

TEST_CASE("diff names the parts that differ, and no others") {
  const Sample sample;
  CHECK(sample.run({"diff", sample.ids[1], sample.ids[2]}).output ==
        "program              - block\n"
        "                     + cast\n"
        "shapes               - key, [8, 12], [12]\n"
        "                     + [32], [512]\n"
        "dtypes               - uint64, float32, float32\n"
        "                     + float16, float16\n"
        "source, from line 2  - ; block\n"
        "                     + ; cast\n");
  CHECK(sample.json({"diff", sample.ids[0], sample.ids[1]})["differences"][3] ==
        Json{{"part", "target"}, {"a", "sm_90"}, {"b", "znver3"}});
  CHECK(sample.json({"diff", sample.ids[0], sample.ids[0]})["differences"].empty());
}

TEST_CASE("stats sums up the folder") {
  const Sample sample;
  const Variable limit("DROPJIT_CACHE_MAX_SIZE", "2gb");
  const Json stats = sample.json({"stats"});
  CHECK(stats["entries"] == 3);
  CHECK(stats["size"] == sample.size());
  CHECK(stats["max_size"] == 2'000'000'000);
  CHECK(std::abs(stats["compile_seconds"].get<double>() - 0.18) < 1e-9);
  CHECK(stats["targets"][1]["name"] == "znver3");
  CHECK(stats["targets"][1]["count"] == 2);
  CHECK_THAT(sample.run({"stats"}).output, ContainsSubstring(" KiB of 1.9 GiB\n"));
}

TEST_CASE("verify fails on damage, and --fix removes just that") {
  const Sample sample;
  CHECK(sample.run({"verify"}).output == "3 sound, 0 damaged.\n");
  fs::resize_file(sample.path(0), 100);
  std::string bytes = read_file(sample.path(2));
  bytes[2000] ^= 1;
  write_file(sample.path(2), bytes);
  CHECK(sample.listed({"--sort", "size"}) == "cb?");
  CHECK(sample.json({"stats"})["unreadable"] == 1);
  CHECK(sample.json({"verify"}, 1)["damaged"].size() == 2);
  CHECK_THAT(sample.run({"verify"}).output, ContainsSubstring("its checksum does not match"));
  CHECK(sample.files().size() == 3);
  CHECK(sample.json({"verify", "--fix"})["damaged"][0]["removed"] == true);
  CHECK(sample.listed() == "b");
  CHECK(sample.json({"verify"})["sound"] == 1);
}

TEST_CASE("prune removes the least recently used, by size or by age") {
  const auto [flags, kept] = GENERATE(table<Words, std::string>({
      {{"--max-size", "5k"}, "ab"},
      {{"--max-size", "4", "KiB"}, "a"},
      {{"--max-size=0"}, ""},
      {{"--older-than", "7d"}, "ab"},
      {{"--older-than", "2d", "--max-size", "1G"}, "a"},
      {{"--older-than", "1y"}, "abc"},
      {Words{}, "a"},
  }));
  const Sample sample;
  const Variable limit("DROPJIT_CACHE_MAX_SIZE", "4000");
  Words arguments = flags;
  arguments.insert(arguments.begin(), "prune");
  arguments.emplace_back("--dry-run");
  const Json planned = sample.json(arguments);
  CHECK(sample.files().size() == 3);
  arguments.pop_back();
  const Json done = sample.json(arguments);
  CHECK(done["ids"] == planned["ids"]);
  CHECK(done["kept"]["size"] == sample.size());
  CHECK(sample.listed() == kept);
}

TEST_CASE("the commands remove only dropjit's files, and follow no link") {
  const Sample sample;
  const fs::path outside = sample.root / "outside";
  fs::create_directory(outside);
  const std::string name = jit::entry_name(std::string(32, 'a'));
  const std::vector<fs::path> foreign{outside / name,
                                      sample.cache / "notes.txt",
                                      sample.cache / "mine.v1.dropjit",
                                      sample.cache / (name + "~"),
                                      sample.cache / (std::string(32, 'a') + ".v2.dropjit"),
                                      sample.cache / jit::entry_name(std::string(32, 'b')) / name};
  for (const fs::path& path : foreign) {
    fs::create_directories(path.parent_path());
    write_file(path, "precious");
    set_age(path, 1000h);
  }
  fs::create_symlink(outside / name, sample.cache / name);
  fs::create_directory_symlink(outside, sample.cache / "linked");
  const fs::path unfinished = sample.cache / (sample.ids[0] + ".0123456789abcdef.dropjit-part");
  write_file(unfinished, "half");

  CHECK(sample.json({"verify", "--fix"})["damaged"].empty());
  CHECK(sample.json({"prune", "--older-than", "2d"})["removed"]["count"] == 2);
  CHECK(sample.json({"clear", "--dry-run"})["removed"]["count"] == 1);
  CHECK(fs::exists(unfinished));
  CHECK(sample.run({"clear"}).output ==
        "Removed 1 entry (3.3 KiB) and 1 unfinished file, leaving 0 (0 B).\n"
        "Left alone: 1 entry of a newer dropjit.\n");
  CHECK(!fs::exists(unfinished));
  CHECK(sample.listed().empty());
  for (const fs::path& path : foreign) CHECK(read_file(path) == "precious");
  CHECK(fs::is_symlink(sample.cache / name));
}

TEST_CASE("pruning, clearing and verifying disturb no process that uses the cache") {
  const Sample sample;
  const fs::path stop = sample.root / "stop";
  const pid_t user = start_child([&] {
    FakeBackend backend;
    jit::KernelCache cache({.directory = sample.cache, .max_kernels = 2}, {});
    for (int i = 0; !fs::exists(stop); ++i) {
      if (!serves(cache, backend, numbered_step(i % 20))) return false;
    }
    return cache.stats().damaged_entries == 0 && cache.stats().disk_errors == 0;
  });
  for (int removed = 0; removed < 63;) {
    removed += sample.json({"prune", "--max-size", "2k"})["removed"]["count"].get<int>();
    CHECK(sample.json({"verify"})["damaged"].empty());
    removed += sample.json({"clear"})["removed"]["count"].get<int>();
    CHECK(sample.listed().find('?') == std::string::npos);
    REQUIRE(waitpid(user, nullptr, WNOHANG) == 0);
  }
  write_file(stop, "");
  CHECK(wait_for(user) == 0);
  CHECK(sample.json({"verify"})["damaged"].empty());
}

TEST_CASE("text from an entry reaches neither the terminal nor the JSON raw") {
  Sample sample;
  // Escapes of 7 and 8 bits, a change of direction, bad UTF-8, and JSON's own punctuation.
  // NOLINTNEXTLINE(misc-misleading-bidirectional)
  const std::string hostile = "\x1b]0;x\a\r\n\xc2\x9b\x9b\xe2\x80\xae\xff\"\\\x7f\0"s + "\xe2";
  jit::Entry entry{.metadata = {}, .source = hostile, .binary = ""};
  for (const auto& part : jit::labelled_parts(entry.metadata)) *part.value = hostile;
  entry.metadata.release = hostile;
  entry.metadata.created = std::chrono::sys_seconds::max();
  entry.metadata.compile_time = std::chrono::microseconds::min();
  sample.store(entry);
  const auto is_plain = [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); };
  for (Words command : std::vector<Words>{
           {"list"}, {"stats"}, {"show", sample.ids[3]}, {"diff", sample.ids[0], sample.ids[3]}}) {
    const std::string output = sample.run(command).output;
    CHECK_THAT(output, ContainsSubstring(R"(\x1b]0;x\x07\x0d\x0a\xc2\x9b\x9b\xe2\x80\xae\xff)"));
    CHECK(std::ranges::all_of(output, is_plain));
    command.emplace_back("--json");
    const std::string json = sample.run(command).output;
    CHECK(Json::accept(json));
    CHECK(std::ranges::all_of(json, is_plain));
  }
  sample.check_fails({"show", "\x1b[2J"}, 1, R"('\x1b[2J')");
}

TEST_CASE("a bad argument is named, and removes nothing") {
  const Sample sample;
  sample.check_fails({"prune", "--max-size", "lots"}, 2, "--max-size: cannot read 'lots'");
  sample.check_fails({"prune", "--max-size", ""}, 2, "--max-size");
  sample.check_fails({"prune", "--older-than", "7"}, 2, "--older-than: cannot read '7'");
  sample.check_fails({"prune", "--older-than", "1d", "--older-than", "2d"}, 2, "--older-than");
  sample.check_fails({"clear", "--dryrun"}, 2, "--dryrun");
  sample.check_fails({"clear", "3f2a"}, 2, "3f2a");
  sample.check_fails({"clear", "list"}, 2, "list");
  sample.check_fails({"clear", "--dir", ""}, 2, "must be a path");
  sample.check_fails({"clear", "--dir", sample.root / "typo"}, 1, "there is no folder");
  sample.check_fails({"list", "--sort", "colour"}, 2, "colour");
  sample.check_fails({"list", "--limit", "-1"}, 2, "--limit");
  sample.check_fails({"frobnicate"}, 2, "frobnicate");
  sample.check_fails({}, 2, "Usage");
  const Variable limit("DROPJIT_CACHE_MAX_SIZE", "1,5G");
  sample.check_fails({"prune"}, 2, "DROPJIT_CACHE_MAX_SIZE: cannot read '1,5G'");
  CHECK(sample.files().size() == 3);
}

TEST_CASE("every command has help with examples, and copes with a cache not yet made") {
  const Sample sample;
  fs::remove_all(sample.cache);
  for (const std::string command : {"list", "show", "diff", "stats", "verify", "prune", "clear"}) {
    const Outcome help = sample.run({command, "--help"});
    CHECK(help.status == 0);
    CHECK_THAT(help.output, ContainsSubstring("Examples:\n  dropjit cache " + command));
    if (command != "show" && command != "diff") CHECK(sample.json({command}).is_structured());
  }
  CHECK(!fs::exists(sample.cache));
  CHECK(run_program(sample, {"--json", "cache", "list"}).output == "[]\n");
  CHECK(run_program(sample, {"--version"}).output == "dropjit " DROPJIT_VERSION "\n");
}

}  // namespace
}  // namespace dropjit::test
