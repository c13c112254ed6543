// `dropjit build` and `dropjit explain`, run as a user runs them.

#include <dropjit/dropjit.hpp>
#include <nlohmann/json.hpp>

#include "cache/program.hpp"

namespace dropjit::test {
namespace {

using Json = nlohmann::json;

/// A program's text in a file, beside a cache that has not been made yet.
struct Ahead : Scratch {
  explicit Ahead(std::string_view its_text) : text(its_text) { write_file(file, text); }

  /// Runs the dropjit command, and gives its output.
  std::string succeed(const std::vector<std::string>& arguments) const {
    const Outcome outcome = run_program(*this, arguments);
    CAPTURE(arguments, outcome.errors);
    REQUIRE(outcome.status == 0);
    return outcome.output;
  }

  std::string text;
  std::string file = root / "program.txt";
};

/// A new row-major tensor on `device`.
Tensor zeros(const Shape& shape, Device device) {
  const auto fill = [&] { return broadcast_to(to(0, DType::float32), shape); };
  return Runtime({.cache = {.disk = false}}).jit(fill).call({}, {.device = device});
}

/// A program with a vmap, a key, a number that is checked, a constant, and dead code.
Function block() {
  const auto member = [](Value key, Value x, Value bias, Value p) {
    exp(x);
    return dropout(key, x * 2 + bias, p);
  };
  return vmap(member, {.in_dims = {unbatched, 0, unbatched, unbatched},
                       .randomness = Randomness::different});
}

std::vector<Argument> block_arguments(Device device = {}) {
  return {key(7), zeros({64, 1024}, device), zeros({1024}, device), 0.25};
}

std::string block_text() { return Runtime().jit(block()).program(block_arguments()); }

std::vector<Argument> attention_arguments(Device device = {}) {
  return {key(7), zeros({2, 300, 8}, device)};
}

std::string attention_text() {
  const auto attend = [](Value key, Value x) { return attention(key, x, x, x, 0.1); };
  return Runtime().jit(attend).program(attention_arguments());
}

Json json_of(const Ahead& ahead, std::vector<std::string> arguments) {
  arguments.emplace_back("--json");
  return Json::parse(ahead.succeed(arguments));
}

void check_refused(const Ahead& ahead, const std::vector<std::string>& arguments, int status,
                   const std::string& message) {
  const Outcome outcome = run_program(ahead, arguments);
  CAPTURE(arguments);
  CHECK(outcome.status == status);
  CHECK(outcome.output.empty());
  CHECK_THAT(outcome.errors, ContainsSubstring(message));
}

/// This program takes two kernels, since its two results have nothing in common.
constexpr std::string_view two_kernels = R"(dropjit program 1
%x = input : float32 [4]
%y = input : int32 [3, 5]
%a = negate %x : float32 [4]
%b = negate %y : int32 [3, 5]
return %a, %b
end
)";

TEST_CASE("after build, a program compiles nothing, whether it is loaded or traced again") {
  const Ahead ahead(block_text());
  ahead.succeed({"build", ahead.file});
  for (const int threads : {1, 3}) {
    const Runtime runtime({.cache = ahead.options(), .threads = threads});
    runtime.jit(load(ahead.text)).call(block_arguments());
    CHECK(runtime.stats().compiles == 0);
    CHECK(runtime.stats().disk_hits > 0);
  }

  const auto compiles_as_block = [&] {
    const Runtime runtime({.cache = ahead.options(0)});
    runtime.jit(block(), {.name = "block"}).call(block_arguments());
    return runtime.stats().compiles;
  };
  CHECK(compiles_as_block() > 0);
  ahead.succeed({"build", ahead.file, "--name", "block"});
  CHECK(compiles_as_block() == 0);
}

TEST_CASE("after a build for its number of threads, attention compiles nothing") {
  const Ahead ahead(attention_text());
  for (const int threads : {1, 3}) {
    const Variable variable("DROPJIT_NUM_THREADS", std::to_string(threads).c_str());
    ahead.succeed({"build", ahead.file});
    const Runtime runtime({.cache = ahead.options(), .threads = threads});
    runtime.jit(load(ahead.text)).call(attention_arguments());
    CHECK(runtime.stats().compiles == 0);
  }
}

TEST_CASE("after build, a call on a GPU compiles nothing", "[.cuda]") {
  const auto check = [](const std::string& text, Arguments arguments) {
    const Ahead ahead(text);
    ahead.succeed({"build", ahead.file, "--target", "cuda", "--target", Machine().gpu_target(0)});
    const Runtime runtime({.cache = ahead.options()});
    runtime.jit(load(text)).call(arguments);
    synchronize(Device::cuda());
    CHECK(runtime.stats().compiles == 0);
    CHECK(runtime.stats().disk_hits > 0);
  };
  check(block_text(), block_arguments(Device::cuda()));
  check(attention_text(), attention_arguments(Device::cuda()));
}

TEST_CASE("an architecture that NVRTC lacks is refused before anything is built", "[.cuda]") {
  const Ahead ahead(two_kernels);
  check_refused(ahead, {"build", ahead.file, "--target", "cpu,sm_10"}, 2,
                "the architecture must be one of");
  CHECK_FALSE(fs::exists(ahead.cache));
}

TEST_CASE("build gives each kernel's id, and says which it compiled") {
  const Ahead ahead(two_kernels);
  const Json first = json_of(ahead, {"build", ahead.file});
  CHECK(first["program"] == "program");
  CHECK(first["directory"] == ahead.cache.native());
  REQUIRE(first["kernels"].size() == 2);
  for (const std::string number : {"1", "2"}) {
    const Json kernel = first["kernels"][std::stoi(number) - 1];
    const Json entry = json_of(ahead, {"cache", "show", kernel["id"]});
    CHECK(kernel["compiled"] == true);
    CHECK(kernel["target"] == Machine().cpu_target());
    CHECK(entry["kernel"] == number + " of 2");
  }

  const std::string kept = first["kernels"][0]["id"];
  const std::string damaged = first["kernels"][1]["id"];
  fs::resize_file(ahead.cache / (damaged + ".v1.dropjit"), 100);
  const std::string table = ahead.succeed({"build", ahead.file});
  const std::string target = "  " + Machine().cpu_target() + "  ";
  CHECK(table == kept.substr(0, 12) + target + "kernel 1 of 2  already there\n" +
                     damaged.substr(0, 12) + target + "kernel 2 of 2  compiled\n" +
                     "1 compiled and 1 already there, in " + ahead.cache.native() + ".\n");
}

#ifdef __x86_64__
TEST_CASE("build takes several targets, and another folder") {
  const Ahead ahead(two_kernels);
  const std::string folder = ahead.root / "other";
  const Json built = json_of(ahead, {"build", "--target", "x86-64", ahead.file, "--target",
                                     "X86-64-v2,x86-64-v3", "--dir", folder});
  std::string targets;
  for (const Json& kernel : built["kernels"]) {
    const Json entry = json_of(ahead, {"cache", "show", kernel["id"], "--dir", folder});
    CHECK(entry["target"] == kernel["target"]);
    targets += kernel["target"].get<std::string>() + " ";
  }
  CHECK(targets == "x86-64 x86-64 x86-64-v2 x86-64-v2 x86-64-v3 x86-64-v3 ");
  CHECK_FALSE(fs::exists(ahead.cache));
}
#endif

TEST_CASE("build fails unless the cache keeps the kernels") {
  const Ahead ahead(two_kernels);
  check_refused(ahead, {"build", ahead.file, "--dir", ahead.file + "/cache"}, 1,
                "cannot fill the cache");
  const auto check_limit = [&](const std::string& limit, const char* message) {
    const Variable variable("DROPJIT_CACHE_MAX_SIZE", limit.c_str());
    check_refused(ahead, {"build", ahead.file}, 1, message);
  };
  check_limit("0", "the kernels do not fit");
  check_limit("100", "does not fit the cache's limit");

  ahead.succeed({"build", ahead.file});
  const std::string almost = std::to_string(ahead.size() - 100);
  check_limit(almost, "raise DROPJIT_CACHE_MAX_SIZE");
  fs::remove_all(ahead.cache);
  check_limit(almost, "raise DROPJIT_CACHE_MAX_SIZE");

  fs::permissions(ahead.cache, fs::perms::all);
  check_refused(ahead, {"build", ahead.file}, 1, "cannot fill the cache");
}

TEST_CASE("explain prints the library's plan, needs no memory for it, and writes no file") {
  const Ahead ahead(attention_text());
  const Compiled compiled = Runtime().jit(load(ahead.text), {.name = "heads"});
  const std::vector<Argument> arguments = attention_arguments();
  CHECK(ahead.succeed({"explain", ahead.file, "--name", "heads"}) == compiled.explain(arguments));
  CHECK(json_of(ahead, {"explain", ahead.file, "--name", "heads", "--target", "cuda"}) ==
        Json{{"program", "heads"},
             {"target", "sm_80"},
             {"kernel_count", compiled.source(arguments, Target::cuda()).size()},
             {"plan", compiled.explain(arguments, {}, Target::cuda())}});

  write_file(ahead.file,
             "dropjit program 1\n%0 = input : int8 [1000000, 1000000000]\n"
             "%1 = negate %0 : int8 [1000000, 1000000000]\nreturn %1\nend\n");
  CHECK(json_of(ahead, {"explain", ahead.file})["kernel_count"] == 1);
  CHECK_FALSE(fs::exists(ahead.cache));
}

TEST_CASE("a program may come from standard input") {
  const Ahead ahead(two_kernels);
  const Outcome outcome = run_program(ahead, {"explain", "-"}, ahead.file);
  CHECK(outcome.output == ahead.succeed({"explain", ahead.file}));
  CHECK_THAT(run_program(ahead, {"build", "-"}).errors,
             ContainsSubstring("standard input: load: line 1: the text is empty"));
  CHECK_THAT(run_program(ahead, {"build", "-"}, "/dev/zero").errors,
             ContainsSubstring("standard input: it is past the limit of 64 MiB"));
}

TEST_CASE("a bad file is a failure, and a bad target a bad argument") {
  const std::string command = GENERATE("build", "explain");
  const Ahead ahead(two_kernels);
  check_refused(ahead, {command}, 2, "FILE is required");
  for (const char* target : {"gpu", "sm_", "sm_9x", " "}) {
    check_refused(ahead, {command, ahead.file, "--target", target}, 2, "expected cpu, cuda");
  }
  check_refused(ahead, {command, ahead.root / "no\x1b[1m"}, 1, "no\\x1b[1m: No such file");
  check_refused(ahead, {command, ahead.root}, 1, "Is a directory");

  const auto check_text = [&](std::string_view text, const std::string& message) {
    write_file(ahead.file, text);
    check_refused(ahead, {command, ahead.file}, 1, ahead.file + ": " + message);
  };
  check_text(two_kernels.substr(0, two_kernels.size() - 4), "load: line 6: the text is cut short");
  check_text({"\xff\xfe"
              "d\0r\0",
              6},
             "load: line 1: the text is in UTF-16");
  check_text("dropjit program 1\n\x1b[2J",
             "load: line 2: expected a value such as %1, or 'return', got '\\x1b'");
  check_text("dropjit program 1\n%0 = input : int8 [4611686018427387904]\nreturn %0\nend",
             "tensor: the size in bytes");
  // A sparse file of 1 TiB: it takes no disk space, and is too large to read into memory.
  fs::resize_file(ahead.file, std::uint64_t{1} << 40);
  check_refused(ahead, {command, ahead.file}, 1, "past the limit of 64 MiB");
  CHECK_FALSE(fs::exists(ahead.cache));
}

TEST_CASE("a program's name stays text on the terminal and in JSON") {
  const Ahead ahead(two_kernels);
  CHECK(ahead.succeed({"explain", ahead.file, "--name", "a\x1b[2J"}).find('\x1b') ==
        std::string::npos);
  CHECK(json_of(ahead, {"explain", ahead.file, "--name", "\"\x1b\xff"})["program"] ==
        "\"\x1b\ufffd");
}

}  // namespace
}  // namespace dropjit::test
