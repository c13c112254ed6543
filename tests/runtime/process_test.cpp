// A second process finds every kernel on disk.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "support/catch.hpp"
#include "support/stream.hpp"
#include "support/tensors.hpp"

namespace {

/// Runs the main job, forward and backward, on the cache in `folder`.
dj::Stats run_main_job(const char* folder, int seed, double p) {
  dj::RuntimeOptions options;
  options.cache.directory = folder;
  const dj::Runtime runtime(options);
  const auto member = [&](dj::Value key, dj::Value x, dj::Value bias) {
    return dj::dropout(key, dj::gelu(x + bias), p);
  };
  const auto job = [&](dj::Value key, dj::Value x, dj::Value bias) {
    const dj::Function batched =
        dj::vmap(member, {{dj::unbatched, 0, dj::unbatched}, 0, dj::Randomness::different});
    const auto [y, pullback] =
        dj::vjp([&](dj::Value v, dj::Value b) { return batched(key, v, b); }, x, bias);
    return std::pair(y, pullback(x));
  };
  const dj::Tensors results =
      runtime.jit(job)(dj::key(seed), test::full({2, 3, 40}, 1), test::full({40}, 1));
  const std::string mask = test::stream(test::folded(dj::key(seed), 1), p, 120);
  CHECK(test::pattern(test::member(results[0], 1)) == mask);
  CHECK(test::pattern(test::member(results[1], 1)) == mask);
  return runtime.stats();
}

}  // namespace

TEST_CASE("a second process compiles nothing") {
  const std::string folder = std::string(std::getenv("DROPJIT_CACHE_DIR")) + "/two-processes";
  CHECK(run_main_job(folder.c_str(), 1, 0.1).compiles == 2);

  setenv("TEST_FILLED_CACHE", folder.c_str(), 1);
  std::string program = "/proc/self/exe";
  std::string filter = "[second-process]";
  const std::array<char*, 3> arguments = {program.data(), filter.data(), nullptr};
  pid_t child = 0;
  REQUIRE(posix_spawn(&child, program.c_str(), nullptr, nullptr, arguments.data(), environ) == 0);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("the second process, with another key and p", "[.][second-process]") {
  const char* folder = std::getenv("TEST_FILLED_CACHE");
  REQUIRE(folder != nullptr);
  const dj::Stats stats = run_main_job(folder, 2, 0.4);
  CHECK(stats.compiles == 0);
  CHECK(stats.disk_hits == 2);
}

TEST_CASE("a freed large tensor's memory is used again, but never by two tensors") {
  const auto large = [](std::int64_t mebibytes) {
    return dj::Tensor::empty(dj::DType::uint8, {mebibytes << 20});
  };
  const auto mark = [](const dj::Tensor& x) -> std::uint8_t& {
    return x.data<std::uint8_t>()[x.size() - 1];
  };
  // Memory this large would come back zeroed from the system, so the mark shows reuse.
  mark(large(40)) = 77;
  const dj::Tensor larger = large(50);
  const dj::Tensor again = large(40);
  const dj::Tensor another = large(40);
  mark(larger) = 1;
  mark(another) = 2;
  CHECK(mark(again) == 77);
}
